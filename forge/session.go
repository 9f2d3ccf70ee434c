package forge

import (
	"context"
	"fmt"
	"io"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
)

// Session is a browser's way to the operations. Each call checks it anew.
type Session struct {
	Actor api.Actor // zero for an anonymous visitor, who reads public repositories only

	forge      *Forge
	credential core.Credential
}

// Session finds who holds a token from [Forge.SignIn]. The result is always usable: it is anonymous
// for an empty token, and also beside an error.
func (f *Forge) Session(ctx context.Context, token string) (Session, error) {
	anonymous := Session{forge: f, credential: core.Anonymous}
	if token == "" {
		return anonymous, nil
	}
	credential := f.core.TokenCredential(accounts.Session, token)
	who, err := f.identify(ctx, credential)
	if err != nil {
		return anonymous, err
	}
	return Session{Actor: ops.ActorOf(who.Account), forge: f, credential: credential}, nil
}

// identify says whom a credential proves, if they may act at all.
func (f *Forge) identify(ctx context.Context, credential core.Credential) (core.Identity, error) {
	_, call, err := f.core.Begin(ctx, credential)
	if err != nil {
		return core.Identity{}, err
	}
	defer call.End()
	return call.Identity, nil
}

// CheckLogin names the actor whom the code in a login link would sign in, and leaves it unused.
func (f *Forge) CheckLogin(ctx context.Context, code string) (actor string, err error) {
	who, err := f.identify(ctx, f.core.TokenCredential(accounts.LoginLink, code))
	return who.Account.Name, err
}

// SignIn uses up the code in a login link, and returns the token of a new session.
func (f *Forge) SignIn(ctx context.Context, code string) (out api.NewToken, err error) {
	err = f.attend(ctx, f.core.TokenCredential(accounts.LoginLink, code), "sign-in", func(ctx context.Context, call ops.Call) error {
		link, err := call.Accounts.Tokens.TokenBySecret(ctx, accounts.LoginLink, code)
		if err != nil {
			return err
		}
		session, secret, err := call.Accounts.Tokens.Redeem(ctx, link)
		out = api.NewToken{ID: session.ID, Token: secret, Name: session.Name, Actor: session.Actor, Expires: session.Expires}
		return err
	})
	return out, err
}

// SignOut ends the session, and all that is under way in it.
func (s Session) SignOut(ctx context.Context) error {
	return s.forge.attend(ctx, s.credential, "sign-out", func(ctx context.Context, call ops.Call) error {
		session, err := call.Token(ctx)
		if session.ID == "" || err != nil {
			return err
		}
		defer call.Recheck(ctx)
		return call.Accounts.Tokens.RevokeToken(ctx, session)
	})
}

// Call runs an operation, whose input and output are declared in package api.
func Call[Out any](ctx context.Context, s Session, name string, in any) (Out, error) {
	var out any
	err := s.forge.attend(ctx, s.credential, name, func(ctx context.Context, call ops.Call) (err error) {
		out, err = s.forge.table.Call(ctx, call, name, in)
		return err
	})
	typed, ok := out.(Out)
	if !ok && err == nil {
		err = fmt.Errorf("%s returns a %T, not a %T", name, out, typed)
	}
	return typed, err
}

// Stream runs an operation, and writes what a command line would show as it happens.
func Stream(ctx context.Context, s Session, name string, in any, w io.Writer) error {
	return s.forge.attend(ctx, s.credential, name, func(ctx context.Context, call ops.Call) error {
		_, err := s.forge.table.Print(ctx, call, name, in, w)
		return err
	})
}

// Changed is closed at the next change anywhere in the forge. It says nothing of what changed.
func (f *Forge) Changed() <-chan struct{} { return f.core.Changed() }

// Listen makes a long wait for [Forge.Changed] one of the few that a visitor may have.
// The context that wait gets ends with the session, and when the forge starts to stop.
func (s Session) Listen(ctx context.Context, wait func(context.Context) error) error {
	return s.forge.attend(ctx, s.credential, "listen", func(ctx context.Context, _ ops.Call) error {
		share := shareOf(ctx)
		share.turn.Retire()
		done, err := share.lanes.streams.Take(ctx, share.queue)
		if err != nil {
			return err
		}
		defer done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.forge.draining, cancel)()
		return wait(ctx)
	})
}
