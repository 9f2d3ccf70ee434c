package host

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// LoginPath starts the address of a login link, which the web pages serve.
const LoginPath = "/login/"

// tokenKey starts an [Identity]'s Key when a token stands in for one.
const tokenKey = "token:"

// Identity is who a transport has proved the caller to be. The zero Identity is nobody known.
type Identity struct {
	Account accounts.Actor
	Key     string    // the fingerprint that they signed in with, if any
	Run     *RunScope // set when a run calls, acting for Account
	Peer    bool      // another forge calls. It has no account, and its credential checks its rights
}

// RunScope is the run through which an actor calls.
type RunScope struct {
	ID, Place, PlaceID string
	FiredBy            string // the ID of another Place, on which it may comment
	Reviews            bool   // and it may change nothing else
	RepoDir            string // which no later repository of the same name has
}

// Actor is the caller as ledgers and records name them.
func (who Identity) Actor() refs.Actor {
	actor := refs.Actor{Name: who.Account.Name, Agent: who.Account.Kind == accounts.Agent, Owner: who.Account.Owner, Key: who.Key}
	if who.Run != nil {
		actor.Run = who.Run.ID
	}
	return actor
}

// A Credential gives the Identity that it proves at this moment, which may be none any more.
type Credential func(context.Context) (Identity, error)

func (credential Credential) active(ctx context.Context) (Identity, error) {
	who, err := credential(ctx)
	if err != nil || who.Account.Name == "" {
		return who, err
	}
	return who, who.Account.Active(time.Now())
}

// Anonymous is the credential of a caller who shows none.
func Anonymous(context.Context) (Identity, error) { return Identity{}, nil }

// Credentials turn what a client has shown into a [Credential], which each call checks anew.
type Credentials struct {
	accounts *accounts.Store
	issuer   string
}

// NewCredentials takes the issuer of single sign-on, if there is any.
func NewCredentials(store *accounts.Store, issuer string) Credentials {
	return Credentials{store, issuer}
}

// KeyCredential is an SSH key whose holder has signed the handshake.
func (c Credentials) KeyCredential(fingerprint string) Credential {
	return func(ctx context.Context) (Identity, error) {
		account, err := c.accounts.Actors.ActorByKey(ctx, fingerprint)
		if fault.KindOf(err) == fault.NotFound {
			err = fault.New(fault.Denied, "your key %s has been removed", fingerprint).Hint("connect with another key, or have this one added again")
		}
		return Identity{Account: account, Key: fingerprint}, err
	}
}

// TokenCredential is a secret that the caller has shown.
func (c Credentials) TokenCredential(kind accounts.TokenKind, secret string) Credential {
	return func(ctx context.Context) (Identity, error) {
		token, err := c.accounts.Tokens.TokenBySecret(ctx, kind, secret)
		if err != nil {
			return Identity{}, err
		}
		account, err := c.accounts.Actors.Actor(ctx, token.Actor)
		return Identity{Account: account, Key: tokenKey + token.ID}, err
	}
}

// SubjectCredential is whom the OIDC provider has just vouched for.
func (c Credentials) SubjectCredential(subject string) Credential {
	return func(ctx context.Context) (Identity, error) {
		account, err := c.accounts.Links.ActorBySubject(ctx, c.issuer, subject)
		return Identity{Account: account, Key: accounts.BySSO}, err
	}
}

// Token is the token that the caller showed, or the zero Token.
func (c *Call) Token(ctx context.Context) (accounts.Token, error) {
	if id, shown := strings.CutPrefix(c.Key, tokenKey); shown {
		return c.host.config.Accounts.Tokens.Token(ctx, id)
	}
	return accounts.Token{}, nil
}

// Mint adds a token to a store. If the caller came by an API token or an SSH key, the new one ends with that.
func (c *Call) Mint(ctx context.Context, tokens accounts.TokenStore, kind accounts.TokenKind, actor, name string, life time.Duration) (accounts.Token, string, error) {
	shown, err := c.Token(ctx)
	if err != nil {
		return accounts.Token{}, "", err
	}
	parent := shown.Parent
	if shown.Kind == accounts.APIToken || kind == accounts.PreviewLink { // signing out of the forge signs out of its previews
		parent = shown.ID
	}
	key := shown.Key
	if strings.HasPrefix(c.Key, "SHA256:") {
		key = c.Key
	}
	return tokens.AddToken(ctx, accounts.Token{Kind: kind, Actor: actor, Name: name, Parent: parent, Key: key, Expires: time.Now().Add(life)})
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
