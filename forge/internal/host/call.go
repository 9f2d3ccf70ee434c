package host

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/notice"
)

// Call is one command, push or fetch. It reaches the repositories that its caller may read, and no key or store of the forge's.
type Call struct {
	Identity
	// Repo is the repository of the latest [Call.Authorize] that named one.
	Repo *Repo

	host       *Host
	credential Credential
	ctx        context.Context // the one that [Host.Begin] gave
	cancel     context.CancelCauseFunc
	acquired   []*Repo // each once; others read it under the host's lock

	mu      sync.Mutex
	granted []Need
}

// Begin starts a call. Its context ends as soon as the caller loses a right that the call relies on.
func (h *Host) Begin(ctx context.Context, credential Credential) (context.Context, *Call, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &Call{host: h, credential: credential, ctx: ctx, cancel: cancel}
	// Listed first and checked second, so that no change to the accounts falls between the two.
	h.mu.Lock()
	h.calls[c] = struct{}{}
	h.mu.Unlock()
	var err error
	if c.Identity, err = credential.active(ctx); !c.Peer {
		h.busy.Add(1)
	}
	if err != nil {
		c.End()
		return nil, nil, err
	}
	if c.Run == nil { // a run was let in when it was started, and should outlast an outage of OpenFGA
		ctx = h.config.Access.Afresh(ctx)
	}
	return ctx, c, nil
}

// End releases what the call holds. It is called once.
func (c *Call) End() {
	c.cancel(nil)
	if !c.Peer {
		c.host.busy.Add(-1)
	}
	c.host.mu.Lock()
	delete(c.host.calls, c)
	c.host.mu.Unlock()
	for _, r := range c.acquired {
		r.markUsed()
		c.host.release(r)
	}
}

// Recheck ends every other call that would now be refused. It follows each change to the accounts.
func (c *Call) Recheck(ctx context.Context) {
	c.host.mu.Lock()
	others := slices.Collect(maps.Keys(c.host.calls))
	c.host.mu.Unlock()
	for _, other := range others {
		if other == c {
			continue
		}
		if err := other.stillAllowed(context.WithoutCancel(ctx)); err != nil {
			other.cancel(err)
		}
	}
}

func (c *Call) stillAllowed(ctx context.Context) error {
	who, err := c.credential.active(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	granted := slices.Clone(c.granted)
	c.mu.Unlock()
	for _, need := range granted {
		if _, err := c.host.rights.check(ctx, who, need); err != nil {
			return err
		}
	}
	return nil
}

// Open gives access to a repository until the call ends. The caller must have been found to read it.
func (c *Call) Open(listed accounts.Repo) (*Repo, error) {
	r, err := c.hold(listed)
	if err != nil {
		return nil, err
	}
	if err := c.host.open(r); err != nil {
		return nil, err
	}
	return r, nil
}

// hold keeps a repository on disk until the call ends.
func (c *Call) hold(listed accounts.Repo) (*Repo, error) {
	if at := slices.IndexFunc(c.acquired, func(r *Repo) bool { return r.Dir == listed.Dir }); at >= 0 {
		return c.acquired[at], nil
	}
	r, err := c.host.hold(c.ctx, listed)
	if err != nil {
		return nil, err
	}
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	c.acquired = append(c.acquired, r)
	return r, nil
}

// EachRepo visits the named repository, or given no name all that the caller can read, with the caller's role there.
// Among many, one that fails becomes a warning, so that it does not hide the others.
func (c *Call) EachRepo(ctx context.Context, name string, visit func(*Repo, accounts.Role) error) error {
	return c.EachRepoExcept(ctx, name, func(accounts.Repo) bool { return false }, visit)
}

// EachRepoExcept is [Call.EachRepo], but among many it does not even open those that skip accepts.
func (c *Call) EachRepoExcept(ctx context.Context, name string, skip func(accounts.Repo) bool, visit func(*Repo, accounts.Role) error) error {
	if name != "" {
		if err := c.Authorize(ctx, Need{Permission: access.Read, Repo: name}); err != nil {
			return err
		}
		role, err := c.Role(ctx, c.Identity, c.Repo.Listed())
		if err != nil {
			return err
		}
		defer c.Repo.WarnOfDamage(ctx)
		return visit(c.Repo, role)
	}
	all, err := c.host.config.Accounts.Repos.Repos(ctx)
	if err != nil {
		return err
	}
	for _, listed := range slices.DeleteFunc(all, skip) {
		role, err := c.Role(ctx, c.Identity, listed)
		if err != nil {
			return err
		} else if role == "" {
			continue
		}
		repo, err := c.Open(listed)
		if err == nil {
			err = visit(repo, role)
			repo.WarnOfDamage(ctx)
		}
		if err != nil && ctx.Err() == nil {
			c.host.config.Log.Error("cannot read a repository", "repo", listed.Name, "error", err)
			refusal := command.Refusal(err)
			notice.Warn(ctx, refusal.WithCause("all or some of %s is left out: %s", listed.Name, refusal.Cause))
		}
	}
	return context.Cause(ctx)
}
