package core

import (
	"cmp"
	"context"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

const stillOnDisk = "what was purged is still on disk"

type repoPurge struct {
	purging sync.Mutex // held while what a purge has left on disk is erased
	asked   sync.Mutex // held for the whole of a purge that a maintainer asked for
}

// Purge erases something from the call's repository, and from all that was derived from it.
func (c *Call) Purge(ctx context.Context, p purge.Request) (refs.Entry, error) {
	r, confirm := c.Repo, p.Confirm
	if err := cmp.Or(r.Git.Snapshot().AtHome("purge"), r.Git.Writable()); err != nil {
		return refs.Entry{}, err
	}
	if err := r.finishPurge(ctx); err != nil {
		return refs.Entry{}, err
	}
	// Waiting here would keep the repository from the other purge, which needs it to itself.
	if !r.asked.TryLock() {
		return refs.Entry{}, fault.New(fault.Conflict, "another purge of %s is under way", r.Name).Hint("try again when it has ended")
	}
	defer r.asked.Unlock()
	p.By = c.Actor()
	p.Key = func(name string) ssh.Signer {
		key, _ := c.Accounts.SigningKeys.Signer(context.WithoutCancel(ctx), name) // nil for an actor of another forge
		return key
	}
	p.Confirm = func(updates []refs.Update) error {
		return cmp.Or(runs.CheckFinished(r.Git.Snapshot(), updates), confirm(updates))
	}
	p.Alone = func(rewrite func() error) error {
		return c.Exclusive("purged", func() error {
			if err := rewrite(); err != nil {
				return err
			}
			return r.Git.Maintenance.FinishPurge(func() error { return r.dropCopies(context.WithoutCancel(ctx)) })
		})
	}
	entry, err := purge.Run(ctx, r.Jailer, p)
	if err != nil && !entry.ID.IsZero() {
		c.Log.Error(stillOnDisk, "repo", r.Name, "error", err)
		err = fault.New(fault.Conflict, "entry %d has rewritten the history, but the forge could not delete the old copies", entry.Seq).
			Hint("its log has the cause, such as a full disk; it tries again each hour, and at the next start or purge")
	}
	return entry, err
}

// erasing makes a change that may bring a purge, and then erases what that or an earlier one has left on disk.
func (r *Repo) erasing(ctx context.Context, change func() error) error {
	r.purging.Lock()
	defer r.purging.Unlock()
	return cmp.Or(change(), r.Git.Maintenance.FinishPurge(func() error {
		if err := purge.Prune(ctx, r.Jailer); err != nil {
			return err
		}
		return r.dropCopies(ctx)
	}))
}

func (r *Repo) dropCopies(ctx context.Context) error {
	r.Checks.Forget()
	r.Runs.Forget()
	return r.Memory.DropIndex(ctx)
}

// finishPurge completes a purge that a crash or a full disk cut short, if there is one.
func (r *Repo) finishPurge(ctx context.Context) error {
	return r.erasing(ctx, func() error { return nil })
}

// resumePurge does not keep a repository shut: a full disk must not keep readers out.
func (c *Core) resumePurge(r *Repo) error {
	if err := r.finishPurge(context.Background()); err != nil {
		c.Log.Error(stillOnDisk, "repo", r.Name, "error", err)
	}
	return nil
}
