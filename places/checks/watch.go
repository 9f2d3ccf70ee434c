package checks

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

// watcher ends the work on Places that no longer need it. One loop serves them all, so that a ledger entry
// does not wake a goroutine, and read the policy, for each Place that waits for a slot.
type watcher struct {
	store *places.Store

	mu      sync.Mutex
	watches map[*watch]bool
}

type watch struct {
	place  string
	holds  func(places.Place, *places.Policy) bool
	cancel context.CancelCauseFunc
}

func (w *watcher) start() (stop func()) {
	return tail.Start(context.Background(), tail.Config{Repo: w.store.Repo, Step: func(context.Context, *refs.Snapshot) (time.Time, error) {
		w.mu.Lock()
		all := slices.Collect(maps.Keys(w.watches))
		w.mu.Unlock()
		if len(all) > 0 {
			w.examine(all...)
		}
		return time.Time{}, nil
	}})
}

// while returns a context that ends with [ErrSuperseded] once holds is false of a Place and the policy.
func (w *watcher) while(ctx context.Context, id string, holds func(places.Place, *places.Policy) bool) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	added := &watch{id, holds, cancel}
	w.mu.Lock()
	w.watches[added] = true
	w.mu.Unlock()
	w.examine(added) // the loop may already have passed the entry that ends it
	return ctx, func() {
		cancel(nil)
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.watches, added)
	}
}

func (w *watcher) examine(watches ...*watch) {
	rules := w.store.Policy()
	for _, one := range watches {
		if p, err := w.store.Find(one.place); err != nil || !one.holds(p, rules) {
			one.cancel(ErrSuperseded)
		}
	}
}
