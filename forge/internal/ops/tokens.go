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
		Handle(api.LoginOp, Call.login, func(w *command.Printer, l api.Login) { w.Line("%s", l.URL) }),
		Handle(api.TokenCreateOp, Call.tokenCreate, func(w *command.Printer, t api.NewToken) {
			w.Fields("token", t.Token, "id", t.ID, "actor", t.Actor, "expires", when(t.Expires))
		}),
		Handle(api.TokenListOp, Call.tokenList, table("ID NAME CREATED EXPIRES", func(t api.Token) []string { return []string{t.ID, t.Name, when(t.Created), when(t.Expires)} })),
		Handle(api.TokenRevokeOp, Call.tokenRevoke, func(w *command.Printer, t api.Token) { w.Line("Revoked %s.", t.ID) }),
		Handle(api.AuditListOp, Call.auditList, table("SEQ TIME ACTOR ACTION SUBJECT DETAIL CREDENTIAL", func(e api.AuditEvent) []string {
			return []string{strconv.Itoa(e.Seq), when(e.Time), e.Actor, e.Action, e.Subject, e.Detail, e.Credential}
		})),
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
	holder, err := c.Accounts.Actors.Actor(ctx, name)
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
	tokens, err := c.Accounts.Tokens.Tokens(ctx, holder, accounts.TokenKind(in.Kind))
	return each(pageOf(tokens, in.Page), tokenOf), err
}

func (c Call) tokenRevoke(ctx context.Context, in api.TokenRevoke) (api.Token, error) {
	t, err := c.Accounts.Tokens.Token(ctx, in.ID)
	if err != nil {
		return api.Token{}, err
	}
	if visible, err := c.May(ctx, core.Need{Permission: access.ViewActor, Actor: t.Actor}); !visible {
		return api.Token{}, cmp.Or(err, accounts.NoToken())
	}
	if err := c.Accounts.Tokens.RevokeToken(ctx, t); err != nil {
		return api.Token{}, err
	}
	c.Recheck(ctx)
	return tokenOf(t), nil
}

func tokenOf(t accounts.Token) api.Token {
	return api.Token{ID: t.ID, Name: t.Name, Kind: string(t.Kind), Actor: t.Actor, Created: t.Created, Expires: t.Expires}
}

func (c Call) auditList(ctx context.Context, page api.Page) ([]api.AuditEvent, error) {
	events, err := c.Accounts.Audit.Events(ctx, page.Limit, page.Offset)
	return each(events, func(e accounts.Event) api.AuditEvent { return api.AuditEvent(e) }), err
}
