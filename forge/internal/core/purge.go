package core

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// purgingFile exists in a repository from before a purge's transaction until the last copy is gone.
const purgingFile = "purging"

type repoPurge struct{ purging sync.Mutex }

// Purge erases something from the call's repository, and from all that was derived from it.
func (c *Call) Purge(ctx context.Context, p jailer.Purge) (refs.Entry, error) {
	r, confirm := c.Repo, p.Confirm
	if err := cmp.Or(r.Git.Snapshot().AtHome("purge"), r.Git.Writable()); err != nil {
		return refs.Entry{}, err
	}
	if err := r.finishPurge(ctx); err != nil {
		return refs.Entry{}, err
	}
	r.purging.Lock()
	defer r.purging.Unlock()
	p.By = c.Actor()
	p.Key = func(name string) ssh.Signer {
		account, err := c.Accounts.Actor(context.WithoutCancel(ctx), name)
		if err != nil {
			return nil
		}
		key, _ := ssh.NewSignerFromKey(account.SigningKey) // any Ed25519 key will do
		return key
	}
	p.Confirm = func(updates []refs.Update) error {
		if err := cmp.Or(runs.CheckFinished(r.Git.Snapshot(), updates), confirm(updates)); err != nil {
			return err
		}
		return r.markPurging()
	}
	entry, err := r.Jailer.Purge(ctx, p)
	if err != nil {
		return entry, err
	}
	return entry, r.dropCopies(context.WithoutCancel(ctx))
}

// Prune erases whatever the refs no longer reach, as a follower must after its home's purge.
func (r *Repo) Prune(ctx context.Context) error {
	r.purging.Lock()
	defer r.purging.Unlock()
	if err := r.markPurging(); err != nil {
		return err
	}
	if err := r.Jailer.Prune(ctx); err != nil {
		return err
	}
	return r.dropCopies(ctx)
}

func (r *Repo) markPurging() error { return durable.WriteFile(r.Git.PrivateDir(purgingFile), nil) }

func (r *Repo) dropCopies(ctx context.Context) error {
	if err := cmp.Or(r.Memory.DropIndex(ctx), r.Runs.Forget(ctx)); err != nil {
		return err
	}
	return os.Remove(r.Git.PrivateDir(purgingFile))
}

// finishPurge completes a purge that a crash or a full disk cut short, if there is one.
func (r *Repo) finishPurge(ctx context.Context) error {
	if _, err := os.Stat(r.Git.PrivateDir(purgingFile)); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return r.Prune(ctx)
}

// resumePurge does not keep a repository shut: a full disk must not keep readers out.
func (c *Core) resumePurge(r *Repo) error {
	if err := r.finishPurge(context.Background()); err != nil {
		c.Log.Error("what was purged is still on disk; the next purge or start tries again", "repo", r.Name, "error", err)
	}
	return nil
}
