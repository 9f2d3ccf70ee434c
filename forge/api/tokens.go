package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on tokens, single sign-on and the audit log.
var (
	LoginOp = Op[None, Login]{Name: "login", Needs: access.HoldTokens,
		Summary: "Print a link that signs a browser in",
		Details: "The link works once, within ten minutes."}
	TokenCreateOp = Op[TokenCreate, NewToken]{Name: "token create", Needs: access.HoldTokens,
		Summary: "Make a token for git over HTTP, the API and MCP",
		Details: "It has all your rights, and is shown only now. A token made with another token ends when that one does."}
	TokenListOp = Op[TokenList, []Token]{Name: "token list", Needs: access.HoldTokens,
		Summary: "List your tokens"}
	TokenRevokeOp = Op[TokenRevoke, Token]{Name: "token revoke", Needs: access.HoldTokens,
		Summary: "Stop accepting a token or a session, at once"}
	AuditListOp = Op[Page, []AuditEvent]{Name: "audit list", Needs: access.Administer,
		Summary: "List the changes to actors, keys, tokens and roles"}
	SSOLinkOp = Op[SSOLink, SSOLink]{Name: "sso link", Needs: access.Administer,
		Summary: "Let a human sign in through the OIDC provider"}
	SSOUnlinkOp = Op[OfActor, OfActor]{Name: "sso unlink", Needs: access.Administer,
		Summary: "Undo that, and end the sessions that it opened"}
	SSOListOp = Op[Page, []SSOLink]{Name: "sso list", Needs: access.Administer,
		Summary: "List who can sign in through the OIDC provider"}
)

// Token describes a token or a browser's session. It never holds the secret.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Kind    string    `json:"kind"`
	Actor   string    `json:"actor"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// NewToken is the one sight of a token's secret.
type NewToken struct {
	ID      string    `json:"id"`
	Token   string    `json:"token"`
	Name    string    `json:"name"`
	Actor   string    `json:"actor"`
	Expires time.Time `json:"expires"`
}

// TokenCreate is the input of `token create`.
type TokenCreate struct {
	Name    string   `json:"name" arg:"NAME" words:"true" help:"a label, such as laptop"`
	Expires Duration `json:"expires" flag:"expires" value:"30d" default:"30d" help:"stop accepting it after this long"`
	As      string   `json:"as" flag:"as" value:"AGENT" help:"make it for one of your agents"`
}

// TokenList is the input of `token list`.
type TokenList struct {
	Page
	Actor string `json:"actor" flag:"actor" value:"NAME" help:"list those of one of your agents; for an admin, of anyone"`
	Kind  string `json:"kind" flag:"kind" enum:"api,session,link,preview,preview-link" default:"api" help:"API tokens, browsers' sessions, unused login links, or those two for previews"`
}

// TokenRevoke is the input of `token revoke`.
type TokenRevoke struct {
	ID string `json:"id" arg:"ID" help:"as token list shows it"`
}

// Login is a link that signs a browser in, once.
type Login struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// AuditEvent is one change to the accounts.
type AuditEvent struct {
	Seq        int       `json:"seq"`
	Time       time.Time `json:"time"`
	Actor      string    `json:"actor"`
	Credential string    `json:"credential"` // a key's fingerprint, or token:ID
	Action     string    `json:"action"`
	Subject    string    `json:"subject"`
	Detail     string    `json:"detail"`
}

// SSOLink ties a human to their identity at the OIDC provider.
type SSOLink struct {
	Name    string `json:"name" arg:"NAME" help:"the human"`
	Subject string `json:"subject" arg:"SUBJECT" help:"the provider's sub claim, which the forge shows them when they first try"`
}
