// Package tokens handles the operations on tokens, login links, single sign-on and the audit log.
package tokens

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
)

// Config is all that the feature can reach.
type Config struct {
	Tokens  accounts.TokenStore
	Actors  accounts.ActorStore
	Links   accounts.LinkStore
	Audit   accounts.AuditStore
	Issuer  string // of single sign-on, if there is any
	HTTPURL string
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: svc.tokenOps()}
}

func (svc *service) tokenOps() []ops.Op {
	return append([]ops.Op{
		ops.Handle(api.LoginOp, svc.login, func(w *command.Printer, l api.Login) { w.Line("%s", l.URL) }),
		ops.Handle(api.TokenCreateOp, svc.tokenCreate, func(w *command.Printer, t api.NewToken) {
			w.Fields("token", t.Token, "id", t.ID, "actor", t.Actor, "expires", view.Time(t.Expires))
		}),
		ops.Handle(api.TokenListOp, svc.tokenList, view.Table("ID NAME CREATED EXPIRES", func(t api.Token) []string { return []string{t.ID, t.Name, view.Time(t.Created), view.Time(t.Expires)} })),
		ops.Handle(api.TokenRevokeOp, svc.tokenRevoke, func(w *command.Printer, t api.Token) { w.Line("Revoked %s.", t.ID) }),
		ops.Handle(api.AuditListOp, svc.auditList, view.Table("SEQ TIME ACTOR ACTION SUBJECT DETAIL CREDENTIAL", func(e api.AuditEvent) []string {
			return []string{strconv.Itoa(e.Seq), view.Time(e.Time), e.Actor, e.Action, e.Subject, e.Detail, e.Credential}
		})),
	}, svc.ssoOps()...)
}

func (svc *service) login(ctx context.Context, c *host.Call, _ api.None) (api.Login, error) {
	link, code, err := c.Mint(ctx, svc.Tokens, accounts.LoginLink, c.Account.Name, "login", accounts.LinkLife)
	return api.Login{URL: svc.HTTPURL + host.LoginPath + code, Expires: link.Expires}, err
}

func (svc *service) tokenCreate(ctx context.Context, c *host.Call, in api.TokenCreate) (api.NewToken, error) {
	name := cmp.Or(in.As, c.Account.Name)
	if err := c.Authorize(ctx, host.Need{Permission: access.RunAs, Actor: name}); err != nil {
		return api.NewToken{}, err
	}
	holder, err := svc.Actors.Actor(ctx, name)
	if err != nil {
		return api.NewToken{}, err
	}
	if err := holder.Active(time.Now()); err != nil {
		return api.NewToken{}, err
	}
	t, secret, err := c.Mint(ctx, svc.Tokens, accounts.APIToken, holder.Name, in.Name, time.Duration(in.Expires))
	return api.NewToken{ID: t.ID, Token: secret, Name: t.Name, Actor: t.Actor, Expires: t.Expires}, err
}

func (svc *service) tokenList(ctx context.Context, c *host.Call, in api.TokenList) ([]api.Token, error) {
	holder := cmp.Or(in.Actor, c.Account.Name)
	if err := c.Authorize(ctx, host.Need{Permission: access.ViewActor, Actor: holder}); err != nil {
		return nil, err
	}
	tokens, err := svc.Tokens.Tokens(ctx, holder, accounts.TokenKind(in.Kind))
	return ops.Each(ops.PageOf(tokens, in.Page), tokenOf), err
}

func (svc *service) tokenRevoke(ctx context.Context, c *host.Call, in api.TokenRevoke) (api.Token, error) {
	t, err := svc.Tokens.Token(ctx, in.ID)
	if err != nil {
		return api.Token{}, err
	}
	if visible, err := c.May(ctx, host.Need{Permission: access.ViewActor, Actor: t.Actor}); err != nil {
		return api.Token{}, err
	} else if !visible {
		return api.Token{}, accounts.NoToken()
	}
	if err := svc.Tokens.RevokeToken(ctx, t); err != nil {
		return api.Token{}, err
	}
	c.Recheck(ctx)
	return tokenOf(t), nil
}

func tokenOf(t accounts.Token) api.Token {
	return api.Token{ID: t.ID, Name: t.Name, Kind: string(t.Kind), Actor: t.Actor, Created: t.Created, Expires: t.Expires}
}

func (svc *service) auditList(ctx context.Context, _ *host.Call, page api.Page) ([]api.AuditEvent, error) {
	events, err := svc.Audit.Events(ctx, page.Limit, page.Offset)
	return ops.Each(events, func(e accounts.Event) api.AuditEvent { return api.AuditEvent(e) }), err
}
