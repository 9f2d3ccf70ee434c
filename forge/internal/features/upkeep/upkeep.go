// Package upkeep repacks repositories, and frees the disk of what has expired.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
)

const (
	// DefaultKeepWorkspaces is how long an unused workspace or set-up cache stays.
	DefaultKeepWorkspaces = 14 * 24 * time.Hour
	// DefaultKeepArtifacts is how long an artifact stays, unless a release names it.
	DefaultKeepArtifacts = 30 * 24 * time.Hour
	expireEvery          = time.Hour
)

// Config is all that the feature can reach.
type Config struct {
	Host           Host
	Repos          accounts.RepoStore
	KeepReserve    func() error // sets room aside on the disk for changes to the accounts
	Workspaces     Workspaces
	KeepWorkspaces time.Duration
	KeepArtifacts  time.Duration
	Released       func(*host.Repo) (map[string]string, error) // has the IDs of the artifacts that stay
	FinishPurge    func(context.Context, *host.Repo) error
	Log            *slog.Logger
}

// Host is the part of [host.Host] that this feature uses.
type Host interface {
	Acquire(context.Context, accounts.Repo) (r *host.Repo, release func(), err error)
	IsOpen(accounts.Repo) bool
	RepoPath(dir string) string
}

// Workspaces are those of runs, with their set-up caches.
type Workspaces interface {
	MayHaveUnused(listed accounts.Repo, since time.Time) bool
	Expire(r *host.Repo, since time.Time)
	ExpireImages(since time.Time)
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Service: host.Service{Start: svc.start, Run: svc.run, Open: svc.keepPacked}}
}

func (svc *service) start(context.Context) error {
	svc.keepReserve()
	return nil
}

// keepReserve only warns, since a forge must be able to start on a full disk.
func (svc *service) keepReserve() {
	if err := svc.KeepReserve(); err != nil {
		svc.Log.Warn("cannot set room aside for changes to the accounts", "error", err)
	}
}

// run frees the disk of what has waited too long, now and then every hour.
func (svc *service) run(ctx context.Context) {
	for {
		svc.Workspaces.ExpireImages(svc.unusedSince(time.Now()))
		known, err := svc.Repos.Repos(ctx)
		for i := 0; i < len(known) && ctx.Err() == nil; i++ {
			err = errors.Join(err, svc.expire(ctx, known[i], time.Now()))
		}
		if err != nil && ctx.Err() == nil {
			svc.Log.Warn("something that has expired is still on disk", "error", err)
		}
		if wait.Sleep(ctx, expireEvery) != nil {
			return
		}
		svc.keepReserve()
	}
}

func (svc *service) unusedSince(now time.Time) time.Time {
	return now.Add(-cmp.Or(svc.KeepWorkspaces, DefaultKeepWorkspaces))
}

// expire opens a repository only for a workspace, an artifact or an upload that is due, or a purge that is unfinished.
// Its held pushes expire when it opens.
func (svc *service) expire(ctx context.Context, listed accounts.Repo, now time.Time) error {
	dir, since := svc.Host.RepoPath(listed.Dir), svc.unusedSince(now)
	keptSince := now.Add(-cmp.Or(svc.KeepArtifacts, DefaultKeepArtifacts))
	if !svc.Host.IsOpen(listed) && !artifact.Overdue(dir, keptSince) && !svc.Workspaces.MayHaveUnused(listed, since) && !refs.LFSIn(dir).Overdue(now) && !refs.Purging(dir) {
		return nil
	}
	r, release, err := svc.Host.Acquire(ctx, listed)
	if err != nil {
		return err
	}
	defer release()
	svc.Workspaces.Expire(r, since)
	released := func() (map[string]string, error) { return svc.Released(r) }
	return errors.Join(r.Jailer.Pushes.Expire(now), r.Jailer.Artifacts.Expire(keptSince, released), svc.FinishPurge(ctx, r))
}
