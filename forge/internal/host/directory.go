package host

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Caller is the caller, with their rights in the call's repository. Theirs is the only signer that a call gives.
func (c *Call) Caller(ctx context.Context) (identity.Principal, error) {
	who, err := c.host.profile(ctx, c.Repo, c.Identity)
	if err != nil {
		return identity.Principal{}, err
	}
	caller, err := c.host.keys().principal(ctx, who)
	caller.Once = runs.WriteID(ctx)
	return caller, err
}

// Keys are all that the forge signs with.
type Keys struct {
	Forge  refs.Signer
	Actors accounts.SigningKeyStore
}

func (h *Host) keys() Keys {
	return Keys{refs.ForgeSigner(h.config.Key), h.config.Accounts.SigningKeys}
}

// Keyring adds each actor's signer to the answers of a directory.
func (k Keys) Keyring(directory identity.Directory) identity.Keyring {
	return func(ctx context.Context, q identity.Query) (identity.Principal, error) {
		who, err := directory(ctx, q)
		if err != nil {
			return identity.Principal{}, err
		}
		return k.principal(ctx, who)
	}
}

func (k Keys) principal(ctx context.Context, who identity.Profile) (identity.Principal, error) {
	if refs.PeerOf(who.Name) != "" { // they have no key here
		return identity.Principal{Profile: who, Signer: k.Forge}, nil
	}
	key, err := k.Actors.Signer(ctx, who.Name)
	if err != nil {
		return identity.Principal{}, err
	}
	return identity.Principal{Profile: who, Signer: refs.NewSigner(who.Name, key)}, nil
}

// directory answers for the actors of a repository who are not on a connection.
func (h *Host) directory(r *Repo) identity.Directory {
	return func(ctx context.Context, q identity.Query) (identity.Profile, error) {
		for _, s := range h.services {
			if s.Lookup == nil {
				continue
			}
			if found, ok := s.Lookup(r, q); ok {
				return found, nil
			}
		}
		who := Identity{Key: q.Actor.Key, Run: scopeOf(r, q)}
		var err error
		if q.Require == identity.Writer {
			who.Account, err = h.rights.Require(ctx, r, q.Actor.Name, access.Write)
		} else if who.Account, err = h.config.Accounts.Actors.Actor(ctx, q.Actor.Name); err == nil && q.Require == identity.Active {
			err = who.Account.Active(time.Now())
		}
		if err != nil {
			return identity.Profile{}, err
		}
		return h.profile(ctx, r, who)
	}
}

// scopeOf finds the run that acts or once acted for someone, as in a push that was held.
func scopeOf(r *Repo, q identity.Query) *RunScope {
	id := q.Actor.Run
	switch {
	case q.RunPlace != "":
		return &RunScope{ID: id, Place: q.RunPlace, RepoDir: r.Dir}
	case id == "":
		return nil
	}
	// A run whose record cannot be read is still a run, and has no Place.
	last, _ := runs.ReadRecord(r.Git, r.Git.Snapshot().Get(runs.RefPrefix+id))
	return &RunScope{ID: id, Place: last.Run.Place, PlaceID: last.Run.PlaceID, RepoDir: r.Dir}
}

func (h *Host) profile(ctx context.Context, r *Repo, who Identity) (p identity.Profile, err error) {
	question, err := h.rights.question(ctx, who, r.Listed())
	if err != nil {
		return p, err
	}
	keys, err := h.config.Accounts.Actors.Keys(ctx, who.Account.Name)
	if err != nil {
		return p, err
	}
	held, err := h.config.Accounts.SigningKeys.PublicKey(ctx, who.Account.Name)
	if err != nil {
		return p, err
	}
	p.Actor = who.Actor()
	p.Keys = []ssh.PublicKey{held} // with which the forge signs what their runs write
	for _, key := range keys {
		p.Keys = append(p.Keys, key.Public)
	}
	p.MayRevise = func(ctx context.Context, place, owner string) (bool, error) {
		question := question
		question.Place = &access.Place{Name: place, Owner: owner}
		return h.rights.allowed(ctx, question, access.Revise)
	}
	if p.Maintainer, err = h.rights.allowed(ctx, question, access.Maintain); err != nil {
		return p, err
	}
	for _, s := range h.services {
		if s.Restrict != nil {
			s.Restrict(r, &p)
		}
	}
	return p, nil
}
