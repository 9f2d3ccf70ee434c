// Package worker runs the background loops that check and promote Places.
package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
)

// restAfterFailure keeps a worker from spinning while the disk is full.
const restAfterFailure = 2 * time.Second

// Start calls next whenever the ledger grows or wake is sent, and again at once for as long as it finds work.
// It does nothing while the repository is a follower or is read-only.
func Start(repo *refs.Repo, log *slog.Logger, wake tail.Signal, next func(context.Context, *Attempts) (worked bool, err error)) (stop func()) {
	tried, diskFailed := new(Attempts), false
	return tail.Start(context.Background(), tail.Config{
		Repo: repo, Wake: wake,
		Step: func(ctx context.Context, at *refs.Snapshot) (again time.Time, err error) {
			if at.Follows() || repo.Writable() != nil {
				return again, nil //nolint:nilerr // a read-only repository has no work to do
			}
			worked, err := next(ctx, tried)
			switch {
			case err != nil:
				diskFailed = diskFailed || disk.Trouble(err)
			case worked:
				again = time.Now()
			case diskFailed: // which was no fault of those Places, so they are tried again after all others
				tried, diskFailed, again = new(Attempts), false, time.Now()
			}
			return again, err
		},
		Failed: func(err error, _ int) time.Duration {
			log.Error("cannot check or promote", "error", err)
			return restAfterFailure
		},
	})
}

// Attempts lets a worker try each Place once, until the Place or the policy changes.
type Attempts struct {
	rules *policy.Policy
	tips  map[object.ID]bool
}

// Next returns the oldest Place that is due and has not been tried in its current state, or nil.
func (a *Attempts) Next(open []*places.Place, rules *policy.Policy, due func(*places.Place) bool) *places.Place {
	if a.tips == nil || a.rules != rules {
		a.rules, a.tips = rules, map[object.ID]bool{}
	}
	if len(a.tips) > 2*len(open) {
		current := map[object.ID]bool{}
		for _, p := range open {
			current[p.Tip()] = a.tips[p.Tip()]
		}
		a.tips = current
	}
	for _, p := range slices.Backward(open) {
		if due(p) && !a.tips[p.Tip()] {
			a.tips[p.Tip()] = true
			return p
		}
	}
	return nil
}
