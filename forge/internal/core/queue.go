package core

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
)

// QueuesDir is in the data directory. The forge opens each repository that has a file there as it starts.
const QueuesDir = "queues"

type repoQueue struct{ stopQueue func() }

// queueMarker names the file that says a repository has promotions or checks due.
func (c *Core) queueMarker(repoDir string) string { return filepath.Join(c.Dir, QueuesDir, repoDir) }

// startQueues opens the repositories that have such a file.
func (c *Core) startQueues(ctx context.Context) error {
	if err := durable.MkdirAll(c.queueMarker("")); err != nil {
		return err
	}
	markers, err := os.ReadDir(c.queueMarker(""))
	if len(markers) == 0 {
		return err
	}
	known, err := c.Accounts.Repos.Repos(ctx)
	if err != nil {
		return err
	}
	for _, marker := range markers {
		at := slices.IndexFunc(known, func(r accounts.Repo) bool { return r.Dir == marker.Name() })
		if at < 0 {
			err = errors.Join(err, os.Remove(c.queueMarker(marker.Name())))
		} else {
			c.setGoing(known[at], "promotions and checks")
		}
	}
	return err
}

// stopQueues comes before the sandboxes stop, so that no check is recorded as failed for that.
func (c *Core) stopQueues() {
	c.mu.Lock()
	repos := slices.Collect(maps.Values(c.repos))
	c.mu.Unlock()
	for _, r := range repos {
		r.opening.Lock()
		r.closeQueue()
		r.opening.Unlock()
	}
}

func (c *Core) openChecks(r *Repo) error {
	log := c.Log.With("repo", r.Name)
	r.Checks = checks.NewRunner(checks.Config{Places: r.Places, Checker: r.Runs, Announce: c.Announce, Log: log})
	r.Queue = queue.New(queue.Config{Places: r.Places, Checks: r.Checks, Marker: c.queueMarker(r.Dir), Log: log})
	return nil
}

func (c *Core) openQueue(r *Repo) error {
	stopIndexes, stopChecks, stopQueue := r.Places.Start(), r.Checks.Start(), r.Queue.Start()
	r.stopQueue = func() {
		stopQueue()
		stopChecks()
		stopIndexes()
	}
	return nil
}

func (r *Repo) closeQueue() {
	if r.stopQueue != nil {
		r.stopQueue()
	}
}
