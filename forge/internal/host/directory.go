package host

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Caller is the caller, with their rights in the call's repository.
func (c *Call) Caller(ctx context.Context) (identity.Principal, error) {
	caller, err := c.host.principal(ctx, c.Repo, c.Identity)
	caller.Once = runs.WriteID(ctx)
	return caller, err
}

// Directory answers for the actors of a repository who are not on a connection.
func (h *Host) Directory(r *Repo) identity.Directory {
	return func(ctx context.Context, q identity.Query) (identity.Principal, error) {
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
			return identity.Principal{}, err
		}
		return h.principal(ctx, r, who)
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

func (h *Host) principal(ctx context.Context, r *Repo, who Identity) (p identity.Principal, err error) {
	question, err := h.rights.question(ctx, who, r.Listed())
	if err != nil {
		return p, err
	}
	keys, err := h.config.Accounts.Actors.Keys(ctx, who.Account.Name)
	if err != nil {
		return p, err
	}
	signer, err := h.config.Accounts.SigningKeys.Signer(ctx, who.Account.Name)
	if err != nil {
		return p, err
	}
	p.Actor, p.Signer = who.Actor(), refs.NewSigner(who.Account.Name, signer)
	p.Keys = []ssh.PublicKey{signer.PublicKey()} // with which the forge signs what their runs write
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
