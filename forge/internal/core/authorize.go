package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// Need is a permission, and what it is on, by the names that the caller typed.
type Need struct {
	Permission  access.Permission
	Repo, Actor string
	Place       string // for [access.Revise]
	Unopened    bool   // the call needs only the repository's entry in the accounts, so it may be damaged

	dir string // the repository that Repo led to, once that is known; another may take a former name
}

// Authorize refuses the call unless it has the permission, and then opens the repository, if one is named.
func (c *Call) Authorize(ctx context.Context, need Need) error {
	lasting := need
	if need.Permission == access.Revise {
		lasting.Permission = access.Write
	}
	c.mu.Lock()
	c.granted = append(c.granted, lasting)
	c.mu.Unlock()
	listed, err := c.check(ctx, c.Identity, lasting)
	c.mu.Lock()
	if last := len(c.granted) - 1; err != nil {
		c.granted = c.granted[:last]
	} else {
		c.granted[last].dir = listed.Dir
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	if err := c.Identity.Run.confine(need); err != nil {
		return err
	}
	if need.Unopened {
		c.Repo, err = c.keep(listed)
	} else if need.Repo != "" {
		c.Repo, err = c.Open(listed)
	}
	if err == nil && lasting.Permission == access.Write {
		err = c.Repo.Git.Writable()
	}
	if err == nil && need.Permission == access.Revise {
		err = c.checkPlace(ctx, need.Place)
	}
	return err
}

// May reports whether the caller has a permission, for an operation that does more for some.
func (c *Call) May(ctx context.Context, need Need) (bool, error) {
	_, err := c.check(ctx, c.Identity, need)
	if kind := fault.KindOf(err); kind == fault.Denied || kind == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

// Role is the most that someone may really do in a repository, whatever they were granted.
func (c *Core) Role(ctx context.Context, who Identity, listed accounts.Repo) (accounts.Role, error) {
	question, err := c.question(ctx, who, listed)
	if err != nil {
		return "", err
	}
	for _, rank := range []struct {
		needs access.Permission
		role  accounts.Role
	}{{access.Maintain, accounts.Maintainer}, {access.Write, accounts.Writer}, {access.Read, accounts.Reader}} {
		if allowed, err := c.allowed(ctx, question, rank.needs); allowed || err != nil {
			return rank.role, err
		}
	}
	return "", nil
}

func (c *Core) check(ctx context.Context, who Identity, need Need) (listed accounts.Repo, err error) {
	if need.Repo != "" {
		name, err := accounts.RepoName(need.Repo)
		if err != nil {
			return listed, err
		}
		if need.dir != "" {
			listed, err = c.Accounts.Repos.RepoByDir(ctx, need.dir)
		} else {
			listed, err = c.Accounts.Repos.Repo(ctx, name)
		}
		if fault.KindOf(err) == fault.NotFound {
			return listed, accounts.NoRepo(name)
		} else if err != nil {
			return listed, err
		}
		need.Repo = name
	}
	question, err := c.question(ctx, who, listed)
	if err != nil {
		return listed, err
	}
	if need.Actor != "" {
		target, err := c.Accounts.Actors.Actor(ctx, need.Actor)
		if err != nil {
			return listed, err
		}
		question.Actor = &access.Target{Name: target.Name, Owner: target.Owner}
	}
	if allowed, err := c.allowed(ctx, question, need.Permission); allowed || err != nil {
		return listed, err
	}
	if need.Repo != "" {
		if reads, err := c.allowed(ctx, question, access.Read); !reads {
			return listed, cmp.Or(err, accounts.NoRepo(need.Repo))
		}
	}
	return listed, denial(who, need)
}

func (c *Call) checkPlace(ctx context.Context, name string) error {
	p, err := c.Repo.Places.Find(name)
	if err != nil {
		return err
	}
	caller, err := c.Caller(ctx)
	if err != nil {
		return err
	}
	if allowed, err := caller.MayRevise(ctx, p.Name, p.Owner); allowed || err != nil {
		return err
	}
	var home refs.Home
	if p.Remote() { // a follower's maintainers do count for its own Places
		home = c.Repo.Git.Snapshot().Home()
	}
	return fault.New(fault.Denied, "permission denied: the Place %s belongs to %s", p.Name, p.Owner).Hint("ask its owner or %s", home.Maintainer())
}

func (c *Core) allowed(ctx context.Context, question access.Question, permission access.Permission) (bool, error) {
	question.Permission = permission
	return c.access.Allowed(ctx, question)
}

// question states the facts about a caller, and about a repository unless that is zero.
func (c *Core) question(ctx context.Context, who Identity, listed accounts.Repo) (q access.Question, err error) {
	account := who.Account
	q.Caller = access.Subject{Name: account.Name, Agent: account.Kind == accounts.Agent, Owner: account.Owner, Admin: account.Admin}
	if who.Run != nil {
		q.Caller.Run = &access.Run{Place: who.Run.Place}
	}
	if account.Owner != "" {
		owner, err := c.Accounts.Actors.Actor(ctx, account.Owner)
		if err != nil {
			return q, err
		}
		q.Caller.OwnerAdmin = owner.Admin
	}
	if listed.Name == "" {
		return q, nil
	}
	var ownerErr error
	q.Repo = &access.Repo{Public: listed.Public, RunsHere: who.Run != nil && who.Run.repo == listed.Dir}
	q.Repo.CallerRole, err = c.Accounts.Roles.Role(ctx, listed.Name, account.Name)
	if account.Owner != "" {
		q.Repo.OwnerRole, ownerErr = c.Accounts.Roles.Role(ctx, listed.Name, account.Owner)
	}
	return q, errors.Join(err, ownerErr)
}

func denial(who Identity, need Need) error {
	name := who.Account.Name
	deny := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Denied, "permission denied: "+format, args...)
	}
	switch {
	case name == "":
		return deny("you are not signed in").Hint("connect with a key that the forge knows")
	case who.Run != nil && need.Permission != access.Write:
		return deny("a run may not do this").Hint("do it from outside the run, as %s", name)
	case need.Permission == access.Write && who.Account.Owner != "":
		return deny("%s may only read %s", name, need.Repo).
			Hint("a maintainer can run `repo grant %s %s writer`; your owner, %s, must be a writer too", need.Repo, name, who.Account.Owner)
	case need.Permission == access.Write:
		return deny("%s may only read %s", name, need.Repo).Hint("a maintainer can run `repo grant %s %s writer`", need.Repo, name)
	case need.Permission == access.Maintain:
		return deny("only a human maintainer of %s may do this", need.Repo).Hint("ask one of them")
	case need.Permission == access.Administer:
		return deny("only an admin may do this").Hint("ask one of the forge's admins")
	case need.Actor != "":
		return deny("%s may not do this for %s", name, need.Actor).Hint("ask that human, the agent's owner or an admin")
	}
	return deny("only a human may do this, in person").Hint("ask %s", cmp.Or(who.Account.Owner, name))
}
