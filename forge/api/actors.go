package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on actors and their keys.
var (
	WhoamiOp = Op[None, Actor]{Name: "whoami", Needs: access.Identify,
		Summary: "Show who the forge takes you for"}
	UserAddOp = Op[UserAdd, Actor]{Name: "user add", Needs: access.Administer,
		Summary: "Add a human"}
	UserListOp = Op[Page, []Actor]{Name: "user list", Needs: access.ActAsHuman,
		Summary: "List the humans"}
	UserDisableOp = Op[OfActor, Actor]{Name: "user disable", Needs: access.Administer,
		Summary: "Shut out a human and their agents, at once"}
	UserEnableOp = Op[OfActor, Actor]{Name: "user enable", Needs: access.Administer,
		Summary: "Let a disabled human back in"}
	AgentAddOp = Op[AgentAdd, Actor]{Name: "agent add", Needs: access.ActAsHuman,
		Summary: "Add an agent that you own",
		Details: "It reaches no repository until `repo grant` gives it a role, and never has more than you."}
	AgentListOp = Op[Page, []Actor]{Name: "agent list", Needs: access.ActAsHuman,
		Summary: "List your agents; for an admin, all agents"}
	AgentDisableOp = Op[OfActor, Actor]{Name: "agent disable", Needs: access.ManageActor,
		Summary: "Shut out an agent, at once"}
	AgentEnableOp = Op[OfActor, Actor]{Name: "agent enable", Needs: access.ManageActor,
		Summary: "Let a disabled agent back in"}
	KeyAddOp = Op[KeyAdd, Key]{Name: "key add", Needs: access.ManageActor,
		Summary: "Give yourself or your agent another key"}
	KeyListOp = Op[OfActor, []Key]{Name: "key list", Needs: access.ViewActor,
		Summary: "List an actor's keys"}
	KeyRemoveOp = Op[KeyRemove, []Key]{Name: "key remove", Needs: access.ManageActor,
		Summary: "Stop accepting a key, at once, and list the rest"}
	ForgeKeyOp = Op[None, Key]{Name: "forge key", Needs: access.Visit,
		Summary: "Print the key that signs this forge's ledgers"}
)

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
