package core

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/peering"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Identity is who a transport has proved the caller to be. The zero Identity is nobody known.
type Identity struct {
	Account accounts.Actor
	Key     string    // the fingerprint that they signed in with, if any
	Run     *RunScope // set when a run calls, acting for Account
}

// A Credential gives the Identity that it proves at this moment, which may be none any more.
type Credential func(context.Context) (Identity, error)

// KeyCredential is an SSH key whose holder has signed the handshake.
func (c *Core) KeyCredential(fingerprint string) Credential {
	return func(ctx context.Context) (Identity, error) {
		account, err := c.Accounts.Actors.ActorByKey(ctx, fingerprint)
		if fault.KindOf(err) == fault.NotFound {
			err = fault.New(fault.Denied, "your key %s has been removed", fingerprint).Hint("connect with another key, or have this one added again")
		}
		return Identity{Account: account, Key: fingerprint}, err
	}
}

func (credential Credential) active(ctx context.Context) (Identity, error) {
	who, err := credential(ctx)
	if err != nil || who.Account.Name == "" {
		return who, err
	}
	return who, who.Account.Active(time.Now())
}

// Actor is the caller as ledgers and records name them.
func (who Identity) Actor() refs.Actor {
	actor := refs.Actor{Name: who.Account.Name, Agent: who.Account.Kind == accounts.Agent, Owner: who.Account.Owner, Key: who.Key}
	if who.Run != nil {
		actor.Run = who.Run.ID
	}
	return actor
}

// Call is one command, push or fetch.
type Call struct {
	*Core
	Identity
	// Repo is the repository of the latest [Call.Authorize] that named one.
	Repo *Repo

	credential Credential
	ctx        context.Context // the one that [Core.Begin] gave
	cancel     context.CancelCauseFunc
	acquired   []*Repo // each once; others read it under the Core's lock

	mu      sync.Mutex
	granted []Need
}

// Begin starts a call. Its context ends as soon as the caller loses a right that the call relies on.
func (c *Core) Begin(ctx context.Context, credential Credential) (context.Context, *Call, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	call := &Call{Core: c, credential: credential, ctx: ctx, cancel: cancel}
	// Listed first and checked second, so that no change to the accounts falls between the two.
	c.mu.Lock()
	c.calls[call] = struct{}{}
	c.mu.Unlock()
	var err error
	if call.Identity, err = credential.active(ctx); err != nil {
		call.End()
		return nil, nil, err
	}
	if call.Run == nil { // a run was let in when it was started, and should outlast an outage
		ctx = c.access.Afresh(ctx)
	}
	return ctx, call, nil
}

// End releases what the call holds.
func (c *Call) End() {
	c.cancel(nil)
	c.Core.mu.Lock()
	delete(c.calls, c)
	c.Core.mu.Unlock()
	for _, r := range c.acquired {
		c.release(r)
	}
}

// Recheck ends every other call that would now be refused. It follows each change to the accounts.
func (c *Call) Recheck(ctx context.Context) {
	c.Core.mu.Lock()
	others := slices.Collect(maps.Keys(c.calls))
	c.Core.mu.Unlock()
	for _, other := range others {
		if other == c {
			continue
		}
		if err := other.stillAllowed(context.WithoutCancel(ctx)); err != nil {
			other.cancel(err)
		}
	}
	c.recheckPeers(ctx)
}

func (c *Call) stillAllowed(ctx context.Context) error {
	who, err := c.credential.active(ctx)
	c.mu.Lock()
	granted := slices.Clone(c.granted)
	c.mu.Unlock()
	for _, need := range granted {
		if err == nil {
			_, err = c.check(ctx, who, need)
		}
	}
	return err
}

// Open gives access to a repository until the call ends. The caller must have been found to read it.
func (c *Call) Open(listed accounts.Repo) (*Repo, error) {
	r, err := c.keep(listed)
	if err != nil {
		return nil, err
	}
	if err := c.load(r); err != nil {
		return nil, err
	}
	return r, nil
}

// keep holds a repository until the call ends.
func (c *Call) keep(listed accounts.Repo) (*Repo, error) {
	if at := slices.IndexFunc(c.acquired, func(r *Repo) bool { return r.Dir == listed.Dir }); at >= 0 {
		return c.acquired[at], nil
	}
	r, err := c.hold(c.ctx, listed)
	if err != nil {
		return nil, err
	}
	c.Core.mu.Lock()
	defer c.Core.mu.Unlock()
	c.acquired = append(c.acquired, r)
	return r, nil
}

// Caller is the caller at work in the call's repository.
func (c *Call) Caller(ctx context.Context) (identity.Principal, error) {
	caller, err := c.caller(ctx, c.Repo, c.Identity)
	caller.Once = runs.WriteID(ctx)
	return caller, err
}

// directory answers for the actors of a repository who are not on a connection.
func (c *Core) directory(r *Repo) identity.Directory {
	return func(ctx context.Context, q identity.Query) (identity.Principal, error) {
		actor := q.Actor
		// A follower cannot tell whether the home's actors may still sign in, and assumes that they may.
		assumedActive := q.Require == identity.Active && actor.Run == "" && r.Follows()
		if refs.PeerOf(actor.Name) != "" && (q.Require == identity.Known || assumedActive) {
			return peering.Principal(r.Git, actor), nil
		}
		who := Identity{Key: actor.Key}
		var err error
		if q.Require == identity.Writer {
			who.Account, err = c.stillHas(ctx, r, actor.Name, access.Write)
		} else if who.Account, err = c.Accounts.Actors.Actor(ctx, actor.Name); err == nil && q.Require == identity.Active {
			err = who.Account.Active(time.Now())
		}
		if err != nil {
			return identity.Principal{}, err
		}
		if q.RunPlace != "" {
			who.Run = &RunScope{ID: actor.Run, Place: q.RunPlace, repo: r.Dir}
		} else {
			who.Run = r.scopeOf(actor.Run)
		}
		return c.caller(ctx, r, who)
	}
}

func (c *Core) caller(ctx context.Context, r *Repo, who Identity) (caller identity.Principal, err error) {
	question, err := c.question(ctx, who, r.Listed())
	keys, keysErr := c.Accounts.Actors.Keys(ctx, who.Account.Name)
	signingKey, signerErr := c.Accounts.SigningKeys.Signer(ctx, who.Account.Name)
	if err := errors.Join(err, keysErr, signerErr); err != nil {
		return caller, err
	}
	caller.Actor, caller.Signer = who.Actor(), refs.Signer{Name: who.Account.Name, Key: signingKey}
	caller.Keys = []ssh.PublicKey{signingKey.PublicKey()} // with which the forge signs what their runs write
	for _, key := range keys {
		caller.Keys = append(caller.Keys, key.Public)
	}
	caller.MayRevise = func(ctx context.Context, place, owner string) (bool, error) {
		question := question
		question.Place = &access.Place{Name: place, Owner: owner}
		return c.allowed(ctx, question, access.Revise)
	}
	caller.Maintainer, err = c.allowed(ctx, question, access.Maintain)
	c.federate(r, &caller)
	return caller, err
}
