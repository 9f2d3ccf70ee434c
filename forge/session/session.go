// Package session is a browser's way into a forge: signing in and out, and calling operations as the visitor.
package session

import (
	"context"
	"io"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
)

// Forge is what the pages know of the forge that they show.
type Forge struct {
	HTTPURL, SSHURL string
	SSOPath         string // where single sign-on starts, or "" if there is none
	// Changed returns a channel that is closed at the next change anywhere in the forge. It says nothing of what changed.
	Changed func() <-chan struct{}
}

// Config is what a [Manager] is made from.
type Config struct {
	Forge
	Calls    *dispatch.Dispatcher
	Tokens   accounts.TokenStore
	Stopping context.Context // ends when shutdown begins
}

// Manager starts and finds sessions.
type Manager struct {
	Forge

	calls    *dispatch.Dispatcher
	tokens   accounts.TokenStore
	stopping context.Context
}

// NewManager serves the pages of a forge that is open.
func NewManager(config Config) *Manager {
	return &Manager{config.Forge, config.Calls, config.Tokens, config.Stopping}
}

// Session is one visitor. Each call checks it anew.
type Session struct {
	Actor api.Actor // zero for an anonymous visitor, who reads public repositories only

	manager    *Manager
	credential host.Credential
}

// Find says who holds a token from [Manager.SignIn]. The result is always usable: it is anonymous
// for an empty token, and also beside an error.
func (m *Manager) Find(ctx context.Context, token string) (Session, error) {
	anonymous := Session{manager: m, credential: host.Anonymous}
	if token == "" {
		return anonymous, nil
	}
	credential := m.calls.TokenCredential(accounts.Session, token)
	account, err := m.calls.Identify(ctx, credential)
	if err != nil {
		return anonymous, err
	}
	return Session{Actor: view.Actor(account), manager: m, credential: credential}, nil
}

// CheckLogin names the actor whom the code in a login link would sign in, and leaves it unused.
func (m *Manager) CheckLogin(ctx context.Context, code string) (actor string, err error) {
	account, err := m.calls.Identify(ctx, m.calls.TokenCredential(accounts.LoginLink, code))
	return account.Name, err
}

// SignIn uses up the code in a login link, and returns the token of a new session.
func (m *Manager) SignIn(ctx context.Context, code string) (out api.NewToken, err error) {
	err = m.calls.Do(ctx, m.calls.TokenCredential(accounts.LoginLink, code), "sign-in", func(ctx context.Context, _ *host.Call) error {
		link, err := m.tokens.TokenBySecret(ctx, accounts.LoginLink, code)
		if err != nil {
			return err
		}
		session, secret, err := m.tokens.Redeem(ctx, link)
		out = api.NewToken{ID: session.ID, Token: secret, Name: session.Name, Actor: session.Actor, Expires: session.Expires}
		return err
	})
	return out, err
}

// SignOut ends the session, and all that is under way in it.
func (s Session) SignOut(ctx context.Context) error {
	return s.manager.calls.Do(ctx, s.credential, "sign-out", func(ctx context.Context, call *host.Call) error {
		session, err := call.Token(ctx)
		if session.ID == "" || err != nil {
			return err
		}
		defer call.Recheck(ctx)
		return s.manager.tokens.RevokeToken(ctx, session)
	})
}

// Call runs an operation.
func Call[In, Out any](ctx context.Context, s Session, op api.Op[In, Out], in In) (out Out, err error) {
	err = s.manager.calls.Do(ctx, s.credential, op.Name, func(ctx context.Context, call *host.Call) error {
		answer, err := s.manager.calls.Table.Call(ctx, call, op.Name, in)
		out, _ = answer.(Out) // fails only if the operation did not run
		return err
	})
	return out, err
}

// Stream runs an operation, and writes what a command line would show as it happens.
func Stream[In, Out any](ctx context.Context, s Session, op api.Op[In, Out], in In, w io.Writer) error {
	return s.manager.calls.Do(ctx, s.credential, op.Name, func(ctx context.Context, call *host.Call) error {
		_, err := s.manager.calls.Table.Print(ctx, call, op.Name, in, w)
		return err
	})
}

// Listen runs a long wait for changes, of which a visitor may have only a few.
// The context that wait gets ends with the session, and when the forge starts to stop.
func (s Session) Listen(ctx context.Context, wait func(context.Context) error) error {
	return s.manager.calls.Do(ctx, s.credential, "listen", func(ctx context.Context, _ *host.Call) error {
		done, err := admission.Subscribe(ctx)
		if err != nil {
			return err
		}
		defer done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.manager.stopping, cancel)()
		return wait(ctx)
	})
}

// Explain gives the HTTP status for an operation's error, and as much of it as a user may see.
func Explain(err error) (status int, refusal *fault.Error) { return httpd.Explain(err) }
