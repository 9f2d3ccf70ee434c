package core

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

const (
	quietTime = time.Second
	// maxRepackDelay is how long a repository that is never quiet can put off a repack.
	maxRepackDelay = time.Minute
	repackRetry    = 10 * time.Minute
)

// keepPacked repacks a repository when it needs that, until it closes. An idle one sets no timer.
func (c *Core) keepPacked(name string, git *refs.Repo, closed <-chan struct{}) {
	for awaitQuiet(git, closed) {
		at, started := git.Snapshot(), time.Now()
		due, err := git.Maintenance.RepackDue()
		if due && err == nil {
			err = git.Maintenance.Repack(context.Background()) // closing the repository ends it
		}
		changed, retry := at.Superseded(), (<-chan time.Time)(nil)
		select {
		case <-closed:
			return
		default:
		}
		if err != nil {
			c.Log.Warn("repack failed", "repo", name, "error", err)
			changed, retry = nil, time.After(repackRetry)
		} else if due {
			c.Log.Info("repacked", "repo", name, "took", time.Since(started))
		}
		select {
		case <-changed:
		case <-retry:
		case <-closed:
		}
	}
}

// awaitQuiet reports false if the repository closes first.
func awaitQuiet(git *refs.Repo, closed <-chan struct{}) bool {
	for start := time.Now(); ; {
		at := git.Snapshot()
		select {
		case <-closed:
			return false
		case <-time.After(quietTime):
		}
		if git.Snapshot() == at || time.Since(start) > maxRepackDelay {
			return true
		}
	}
}
