package purge

import (
	"context"
	"errors"
	"sync"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

const stillOnDisk = "what was purged is still on disk"

type locks struct {
	erasing sync.Mutex // held while what a purge has left on disk is erased
	purging sync.Mutex // held for the whole of a purge that a maintainer asked for
}

// run erases something from the call's repository, and from all that was derived from it.
func (svc *Service) run(ctx context.Context, c *host.Call, p purge.Request) (refs.Entry, error) {
	r, confirm := c.Repo, p.Confirm
	if err := r.Git.Snapshot().AtHome("purge"); err != nil {
		return refs.Entry{}, err
	}
	if err := r.Git.Writable(); err != nil {
		return refs.Entry{}, err
	}
	if err := svc.Finish(ctx, r); err != nil {
		return refs.Entry{}, err
	}
	purging := &svc.locks.Of(r).purging
	// Waiting here would keep the repository from the other purge, which needs it to itself.
	if !purging.TryLock() {
		return refs.Entry{}, fault.New(fault.Conflict, "another purge of %s is under way", r.Name).Hint("try again when it has ended")
	}
	defer purging.Unlock()
	p.By, p.Forge = c.Actor(), svc.Key
	p.Key = func(name string) ssh.Signer {
		key, _ := svc.SigningKeys.Signer(context.WithoutCancel(ctx), name) // nil for an actor of another forge
		return key
	}
	p.Confirm = func(updates []refs.Update) error {
		if err := runs.CheckFinished(r.Git.Snapshot(), updates); err != nil {
			return err
		}
		return confirm(updates)
	}
	p.Alone = func(rewrite func() error) error {
		return c.Exclusive("purged", func() error {
			if err := rewrite(); err != nil {
				return err
			}
			return r.Git.Maintenance.FinishPurge(func() error { return svc.dropCopies(context.WithoutCancel(ctx), r) })
		})
	}
	entry, err := purge.Run(ctx, r.Jailer, p)
	if err != nil && !entry.ID.IsZero() {
		svc.Log.Error(stillOnDisk, "repo", r.Name, "error", err)
		err = fault.New(fault.Conflict, "entry %d has rewritten the history, but the forge could not delete the old copies", entry.Seq).
			Hint("its log has the cause, such as a full disk; it tries again each hour, and at the next start or purge")
	}
	return entry, err
}

// Erasing makes a change that may bring a purge, and then erases what that or an earlier one has left on disk.
func (svc *Service) Erasing(ctx context.Context, r *host.Repo, change func() error) error {
	erasing := &svc.locks.Of(r).erasing
	erasing.Lock()
	defer erasing.Unlock()
	changeErr := change() // even one that fails may have taken in a purge
	return errors.Join(changeErr, r.Git.Maintenance.FinishPurge(func() error {
		svc.Runs(r).Restart() // a workspace may hold the text, and may rely on objects that are about to go
		if err := purge.Prune(ctx, r.Jailer); err != nil {
			return err
		}
		return svc.dropCopies(ctx, r)
	}))
}

func (svc *Service) dropCopies(ctx context.Context, r *host.Repo) error {
	if err := r.Checks.Forget(); err != nil {
		return err
	}
	svc.Runs(r).Forget()
	return svc.Memory(r).ScrubIndex(ctx)
}

// Finish completes a purge that a crash or a full disk cut short, if there is one.
func (svc *Service) Finish(ctx context.Context, r *host.Repo) error {
	return svc.Erasing(ctx, r, func() error { return nil })
}

// open never fails, since a full disk must not keep readers out.
func (svc *Service) open(r *host.Repo) error {
	if err := svc.Finish(context.Background(), r); err != nil {
		svc.Log.Error(stillOnDisk, "repo", r.Name, "error", err)
	}
	return nil
}
