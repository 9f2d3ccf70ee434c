package core

import (
	"cmp"
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

const (
	// DefaultKeepWorkspaces is how long an unused workspace or set-up cache stays.
	DefaultKeepWorkspaces = 14 * 24 * time.Hour
	expireEvery           = time.Hour
)

// startExpiry frees the disk of what has waited too long, now and then every hour.
func (c *Core) startExpiry(context.Context) error {
	c.keepReserve()
	c.runner.Go(func(ctx context.Context) {
		for ctx.Err() == nil {
			known, err := c.Accounts.Repos.Repos(ctx)
			for i := 0; i < len(known) && ctx.Err() == nil; i++ {
				err = cmp.Or(err, c.expire(ctx, known[i], time.Now()))
			}
			if err != nil && ctx.Err() == nil {
				c.Log.Warn("something that has expired is still on disk", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(expireEvery):
				c.keepReserve()
			}
		}
	})
	return nil
}

// expire opens a repository only for a workspace or an upload that is due, or a purge that is unfinished.
// Its held pushes expire when it opens.
func (c *Core) expire(ctx context.Context, listed accounts.Repo, now time.Time) error {
	dir, since := c.repoPath(listed.Dir), now.Add(-cmp.Or(c.KeepWorkspaces, DefaultKeepWorkspaces))
	c.mu.Lock()
	open := c.repos[listed.Dir] != nil
	c.mu.Unlock()
	if !open && !runs.MayHaveUnused(c.runsPath(listed.Dir), since) && !refs.LFSIn(dir).Overdue(now) && !refs.Purging(dir) {
		return nil
	}
	r, err := c.acquire(ctx, listed)
	if err != nil {
		return err
	}
	defer c.release(r)
	r.Runs.Expire(since)
	return cmp.Or(r.Jailer.Pushes.Expire(now), r.finishPurge(ctx))
}
