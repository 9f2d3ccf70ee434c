package core

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
)

// LoginPath starts the address of a login link, which the web pages serve.
const LoginPath = "/login/"

// tokenKey starts an [Identity]'s Key when a token stands in for one.
const tokenKey = "token:"

// Anonymous is the credential of a caller who shows none.
func Anonymous(context.Context) (Identity, error) { return Identity{}, nil }

// TokenCredential is a secret that the caller has shown.
func (c *Core) TokenCredential(kind accounts.TokenKind, secret string) Credential {
	return func(ctx context.Context) (Identity, error) {
		token, err := c.Accounts.Tokens.TokenBySecret(ctx, kind, secret)
		if err != nil {
			return Identity{}, err
		}
		account, err := c.Accounts.Actors.Actor(ctx, token.Actor)
		return Identity{Account: account, Key: tokenKey + token.ID}, err
	}
}

// Token is the token that the caller showed, or the zero Token.
func (c *Call) Token(ctx context.Context) (accounts.Token, error) {
	if id, shown := strings.CutPrefix(c.Identity.Key, tokenKey); shown {
		return c.Accounts.Tokens.Token(ctx, id)
	}
	return accounts.Token{}, nil
}

// Mint makes a token. If the caller came by an API token, the new one ends with that.
func (c *Call) Mint(ctx context.Context, kind accounts.TokenKind, actor, name string, life time.Duration) (accounts.Token, string, error) {
	shown, err := c.Token(ctx)
	if err != nil {
		return accounts.Token{}, "", err
	}
	parent := shown.Parent
	if shown.Kind == accounts.APIToken {
		parent = shown.ID
	}
	return c.Accounts.Tokens.AddToken(ctx, accounts.Token{Kind: kind, Actor: actor, Name: name, Parent: parent, Expires: time.Now().Add(life)})
}

// UntilExpiry ends a call when the caller's token or account runs out.
func (c *Call) UntilExpiry(ctx context.Context) (context.Context, context.CancelFunc) {
	token, _ := c.Token(ctx) // one that is gone by now has been revoked, which ends the call too
	expires := c.Account.Expires
	if token.ID != "" && (expires.IsZero() || token.Expires.Before(expires)) {
		expires = token.Expires
	}
	if expires.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, expires,
		fault.New(fault.Denied, "your access expired during this call").Hint("try again with a new token or agent"))
}

// SubjectCredential is whom the OIDC provider has just vouched for.
func (c *Core) SubjectCredential(subject string) Credential {
	return func(ctx context.Context) (Identity, error) {
		account, err := c.Accounts.Links.ActorBySubject(ctx, c.Issuer, subject)
		return Identity{Account: account, Key: accounts.BySSO}, err
	}
}
