// Package queue promotes Places. A promotion that must wait for checks joins the queue of its target,
// and so does a Place that the policy's auto_paths cover, with nobody promoting it.
//
// A queue merges each entry onto the one before, checks several prefixes of that batch at once, and lands
// the longest that passes in one transaction. plan.go chooses the prefixes, and lane.go carries that out.
// ahead.go checks the upper parts of stacks before their turn.
package queue

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/internal/worker"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

// Config is what a [Queue] needs.
type Config struct {
	Places *places.Store
	Checks *checks.Runner
	Forge  refs.Signer // signs the commits that land, and the queue's own records
	// Keyring signs for a promoter whose entry lands after their call has ended.
	Keyring identity.Keyring
	// Marker is a file that exists while promotions or checks may be due, so that a starting forge
	// opens only the repositories that have some.
	Marker string
	Log    *slog.Logger
}

// Queue promotes the Places of one repository. It is safe for concurrent use.
type Queue struct {
	config  Config
	store   *places.Store
	wake    tail.Signal
	landing sync.Mutex // promotions that need no queue take turns, since each builds on the one before

	tips     tipResults
	checking atomic.Pointer[map[string]bool] // the IDs of the Places in a prefix that is being checked

	marking sync.Mutex // keeps the marker from being removed under an entry that is being written
	marked  bool
}

// New returns a Queue whose entries wait until [Queue.Start].
func New(config Config) *Queue {
	_, err := os.Stat(config.Marker)
	q := &Queue{config: config, store: config.Places, wake: tail.NewSignal(), marked: err == nil}
	q.checking.Store(new(map[string]bool))
	return q
}

// Start lands, in the background, what is queued or may land unattended.
func (q *Queue) Start() (stop func()) {
	lanes := map[string]*lane{}
	stopWorker := worker.Start(q.store.Repo, q.config.Log, q.wake, func(ctx context.Context, tried *worker.Attempts) (bool, error) {
		changed, err := q.stepLanes(ctx, lanes)
		admitted, admitErr := q.promoteUnattended(ctx, tried)
		return changed || admitted, errors.Join(err, admitErr, q.updateMarker())
	})
	return sync.OnceFunc(func() {
		stopWorker()
		for _, l := range lanes {
			l.close()
		}
	})
}

// stepLanes does what is due in the queue of each target. One that fails does not hold up the others.
func (q *Queue) stepLanes(ctx context.Context, lanes map[string]*lane) (changed bool, err error) {
	at, queued, err := q.queued()
	if err != nil {
		return false, err
	}
	rules, ready, stacked := q.store.PolicyAt(at), map[string][]places.Place{}, map[string][]places.Place{}
	for _, p := range queued {
		if p.Stacked() {
			stacked[p.Branch(at)] = append(stacked[p.Branch(at)], p)
			err = errors.Join(err, q.ejectIfStranded(ctx, p))
		} else if !suspended(&p, p.BranchTip(at), rules) {
			ready[p.Branch(at)] = append(ready[p.Branch(at)], p)
		}
	}
	for target, l := range lanes {
		if ready[target] == nil {
			l.close()
			delete(lanes, target)
		}
	}
	checking := map[string]bool{}
	for _, target := range slices.Sorted(maps.Keys(ready)) {
		if lanes[target] == nil {
			lanes[target] = &lane{queue: q, target: target}
		}
		l := lanes[target]
		stepped, stepErr := l.step(ctx, at, ready[target], stacked[target])
		changed, err = changed || stepped, errors.Join(err, stepErr)
		for n, covered := len(l.batch), false; n > 0; n-- {
			covered = covered || l.attemptOn(rules, n) != nil
			checking[l.batch[n-1].place.ID] = covered
		}
	}
	q.checking.Store(&checking)
	return changed, err
}

// updateMarker keeps the marker for as long as something may happen to a Place in the background.
func (q *Queue) updateMarker() error {
	q.marking.Lock()
	defer q.marking.Unlock()
	rules := q.store.Policy()
	unattended := hasAutoPaths(rules)
	due, err := q.store.Select(1, func(p *places.Place) bool {
		return p.Queued != nil || checks.Due(rules, p) || (unattended && mayLandUnattended(p))
	})
	switch {
	case err != nil || q.marked == (len(due) > 0):
		return err
	case q.marked:
		_ = os.Remove(q.config.Marker) // one that stays only opens the repository early
	default:
		if err := durable.WriteFile(q.config.Marker, nil); err != nil {
			return err
		}
	}
	q.marked = !q.marked
	return nil
}

// Reconsider has the queue look at its entries again, after a change to the checks that no ledger entry records.
func (q *Queue) Reconsider() { q.wake.Send() }
