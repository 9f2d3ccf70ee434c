package api

import "time"

// Actor is a human or an agent.
type Actor struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Owner    string    `json:"owner"`
	Admin    bool      `json:"admin"`
	Disabled bool      `json:"disabled"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	// OwnerDisabled says that an agent is Disabled only because its owner is.
	OwnerDisabled bool `json:"owner_disabled,omitempty"`
}

// Key is a public SSH key.
type Key struct {
	Fingerprint string    `json:"fingerprint"`
	Type        string    `json:"type"`
	Key         string    `json:"key"` // one OpenSSH line
	Comment     string    `json:"comment"`
	Added       time.Time `json:"added,omitzero"`
}

// UserAdd is the input of `user add`.
type UserAdd struct {
	Name  string `json:"name" arg:"NAME" help:"the new user's name"`
	Key   string `json:"key" flag:"key" value:"KEY" required:"true" words:"true" file:"true" help:"their public SSH key, or - for standard input"`
	Admin bool   `json:"admin" flag:"admin" help:"let them manage users and every repository"`
}

// AgentAdd is the input of `agent add`.
type AgentAdd struct {
	Name    string   `json:"name" arg:"NAME" help:"the new agent's name"`
	Key     string   `json:"key" flag:"key" value:"KEY" words:"true" file:"true" help:"its public SSH key, or - for standard input"`
	Expires Duration `json:"expires" flag:"expires" value:"7d" help:"stop accepting it after this long"`
}

// KeyAdd is the input of `key add`.
type KeyAdd struct {
	OfActor
	Key string `json:"key" flag:"key" value:"KEY" required:"true" words:"true" file:"true" help:"a public SSH key, or - for standard input"`
}

// KeyRemove is the input of `key remove`.
type KeyRemove struct {
	OfActor
	Fingerprint string `json:"fingerprint" arg:"FINGERPRINT" help:"as key list shows it"`
	Last        bool   `json:"last" flag:"last" help:"remove it even if it is your only key"`
}
