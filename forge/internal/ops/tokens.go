package ops

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
)

func tokenOps() []op {
	return append([]op{
		command.Define(spec[api.None, api.Login]{Name: "login", Summary: "Print a link that signs a browser in",
			Details: "The link works once, within ten minutes.",
			Needs:   access.HoldTokens, Run: Call.login,
			Print: func(w *command.Printer, l api.Login) { w.Line("%s", l.URL) }}),
		command.Define(spec[api.TokenCreate, api.NewToken]{Name: "token create", Summary: "Make a token for git over HTTP, the API and MCP",
			Details: "It has all your rights, and is shown only now. A token made with another token ends when that one does.",
			Needs:   access.HoldTokens, Run: Call.tokenCreate,
			Print: func(w *command.Printer, t api.NewToken) {
				w.Fields("token", t.Token, "id", t.ID, "actor", t.Actor, "expires", when(t.Expires))
			}}),
		command.Define(spec[api.TokenList, []api.Token]{Name: "token list", Summary: "List your tokens",
			Needs: access.HoldTokens, Run: Call.tokenList,
			Print: table("ID NAME CREATED EXPIRES", func(t api.Token) []string { return []string{t.ID, t.Name, when(t.Created), when(t.Expires)} })}),
		command.Define(spec[api.TokenRevoke, api.Token]{Name: "token revoke", Summary: "Stop accepting a token or a session, at once",
			Needs: access.HoldTokens, Run: Call.tokenRevoke,
			Print: func(w *command.Printer, t api.Token) { w.Line("Revoked %s.", t.ID) }}),
		command.Define(spec[api.Page, []api.AuditEvent]{Name: "audit list", Summary: "List the changes to actors, keys, tokens and roles",
			Needs: access.Administer, Run: Call.auditList,
			Print: table("SEQ TIME ACTOR ACTION SUBJECT DETAIL CREDENTIAL", func(e api.AuditEvent) []string {
				return []string{strconv.Itoa(e.Seq), when(e.Time), e.Actor, e.Action, e.Subject, e.Detail, e.Credential}
			})}),
	}, ssoOps()...)
}

func (c Call) login(ctx context.Context, _ api.None) (api.Login, error) {
	link, code, err := c.Mint(ctx, accounts.LoginLink, c.Account.Name, "login", accounts.LinkLife)
	return api.Login{URL: c.HTTPURL + core.LoginPath + code, Expires: link.Expires}, err
}

func (c Call) tokenCreate(ctx context.Context, in api.TokenCreate) (api.NewToken, error) {
	name := cmp.Or(in.As, c.Account.Name)
	if err := c.Authorize(ctx, core.Need{Permission: access.RunAs, Actor: name}); err != nil {
		return api.NewToken{}, err
	}
	holder, err := c.Accounts.Actor(ctx, name)
	if err = cmp.Or(err, holder.Active(time.Now())); err != nil {
		return api.NewToken{}, err
	}
	t, secret, err := c.Mint(ctx, accounts.APIToken, holder.Name, in.Name, time.Duration(in.Expires))
	return api.NewToken{ID: t.ID, Token: secret, Name: t.Name, Actor: t.Actor, Expires: t.Expires}, err
}

func (c Call) tokenList(ctx context.Context, in api.TokenList) ([]api.Token, error) {
	holder := cmp.Or(in.Actor, c.Account.Name)
	if err := c.Authorize(ctx, core.Need{Permission: access.ViewActor, Actor: holder}); err != nil {
		return nil, err
	}
	tokens, err := c.Accounts.Tokens(ctx, holder, accounts.TokenKind(in.Kind))
	return each(pageOf(tokens, in.Page), tokenOf), err
}

func (c Call) tokenRevoke(ctx context.Context, in api.TokenRevoke) (api.Token, error) {
	t, err := c.Accounts.Token(ctx, in.ID)
	if err != nil {
		return api.Token{}, err
	}
	if visible, err := c.May(ctx, core.Need{Permission: access.ViewActor, Actor: t.Actor}); !visible {
		return api.Token{}, cmp.Or(err, accounts.NoToken())
	}
	if err := c.Accounts.RevokeToken(ctx, t); err != nil {
		return api.Token{}, err
	}
	c.Recheck(ctx)
	return tokenOf(t), nil
}

func tokenOf(t accounts.Token) api.Token {
	return api.Token{ID: t.ID, Name: t.Name, Kind: string(t.Kind), Actor: t.Actor, Created: t.Created, Expires: t.Expires}
}

func (c Call) auditList(ctx context.Context, page api.Page) ([]api.AuditEvent, error) {
	events, err := c.Accounts.Events(ctx, page.Limit, page.Offset)
	return each(events, func(e accounts.Event) api.AuditEvent { return api.AuditEvent(e) }), err
}
