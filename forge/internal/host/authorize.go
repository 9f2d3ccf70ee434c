package host

import (
	"context"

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
	Comment     bool   // the call only comments on Place, or handles pending comments there

	dir string // the repository that Repo led to, once that is known; another may take a former name
}

// Authorize refuses the call unless it has the permission, and then opens the repository, if one is named.
func (c *Call) Authorize(ctx context.Context, need Need) error {
	// Who may revise a Place is asked once. The right that must last for the whole call is to write.
	lasting := need
	if need.Permission == access.Revise {
		lasting.Permission = access.Write
	}
	c.mu.Lock()
	c.granted = append(c.granted, lasting)
	c.mu.Unlock()
	listed, err := c.host.rights.check(ctx, c.Identity, lasting)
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
	if need.Unopened {
		c.Repo, err = c.hold(listed)
	} else if need.Repo != "" {
		c.Repo, err = c.Open(listed)
	}
	if err != nil || lasting.Permission != access.Write {
		return err
	}
	if err := c.Run.confine(need); err != nil && (!need.Comment || !c.FiredBy(need.Place)) {
		return err
	}
	if err := c.Repo.Git.Writable(); err != nil || need.Permission != access.Revise {
		return err
	}
	return c.checkPlace(ctx, need.Place)
}

// May reports whether the caller has a permission, for an operation that does more for some.
func (c *Call) May(ctx context.Context, need Need) (bool, error) {
	_, err := c.host.rights.check(ctx, c.Identity, need)
	if kind := fault.KindOf(err); kind == fault.Denied || kind == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

// Readable finds a repository that the caller may read, without opening it.
func (c *Call) Readable(ctx context.Context, name string) (accounts.Repo, error) {
	return c.host.rights.check(ctx, c.Identity, Need{Permission: access.Read, Repo: name})
}

// Role is [Rights.Role].
func (c *Call) Role(ctx context.Context, who Identity, listed accounts.Repo) (accounts.Role, error) {
	return c.host.rights.Role(ctx, who, listed)
}

func (c *Call) checkPlace(ctx context.Context, name string) error {
	p, err := c.Repo.Places.Find(name)
	if err != nil {
		return err
	}
	caller, err := c.host.profile(ctx, c.Repo, c.Identity)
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

// FiredBy reports whether the caller is a run that a trigger started for an event of this Place, in the call's repository.
func (c *Call) FiredBy(place string) bool {
	if c.Run == nil || c.Run.FiredBy == "" || c.Run.RepoDir != c.Repo.Dir {
		return false
	}
	p, err := c.Repo.Places.Find(place) // by ID, since another Place may have taken the name
	return err == nil && p.ID == c.Run.FiredBy
}

// confine keeps what a run changes to its own Place, and keeps a reviewer from changing even that.
func (s *RunScope) confine(need Need) error {
	if s != nil && s.Reviews {
		return fault.New(fault.Denied, "permission denied: this run may only comment on the Place that it reviews").Hint("use `place comment {repo} %s TEXT`", s.FiredBy)
	}
	if s == nil || need.Permission != access.Write || need.Place == "" || need.Place == s.Place || need.Place == s.PlaceID {
		return nil
	}
	return fault.New(fault.Denied, "permission denied: a run changes no Place but its own, %s", s.Place).Hint("do this from outside the run")
}
