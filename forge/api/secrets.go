package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on a repository's secrets.
var (
	SecretSetOp = Op[SecretSet, Secret]{Name: "secret set", Needs: access.Maintain,
		Summary: "Give a secret to a repository's set-up hook, checks, runs or image pulls",
		Details: "With --host, the sandbox's variable holds only a placeholder, and the forge puts the value into requests to that host. " +
			"Without it, the variable holds the value. A value is never shown again."}
	SecretListOp = Op[InRepo, []Secret]{Name: "secret list", Needs: access.Maintain,
		Summary: "List a repository's secrets, without their values"}
	SecretRemoveOp = Op[InSecret, []Secret]{Name: "secret remove", Needs: access.Maintain,
		Summary: "Remove a secret"}
)

// InSecret names a secret.
type InSecret struct {
	InRepo
	Name string `json:"name" arg:"NAME" help:"the secret's name, which is also its variable's"`
}

// SecretSet is the input of `secret set`.
type SecretSet struct {
	InSecret
	Value  string   `json:"value" flag:"value" value:"VALUE" required:"true" secret:"true" help:"the value; - reads it from standard input"`
	For    []string `json:"for" flag:"for" value:"USE" required:"true" help:"what gets it: setup, checks, runs, protected or images"`
	Hosts  []string `json:"hosts" flag:"host" value:"HOST" help:"keep the value outside the sandbox, and send it only to this host"`
	Header string   `json:"header" flag:"header" value:"NAME" help:"the header that carries it to that host, in place of Authorization"`
}

// Secret is all of a secret but its value.
type Secret struct {
	Name   string    `json:"name"`
	For    []string  `json:"for"`
	Hosts  []string  `json:"hosts"`
	Header string    `json:"header,omitempty"`
	SetBy  string    `json:"set_by"`
	SetAt  time.Time `json:"set_at"`
	// Exposure says, in sentences, who could read or use the value.
	Exposure string `json:"exposure"`
}
