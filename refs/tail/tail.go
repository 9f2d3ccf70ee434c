// Package tail follows a repository's ledger, as tail -f follows a file. It is the one loop behind the
// background work that reacts to new entries: indexes, mirrors, webhooks, triggers and the like.
//
// The loop decides only when to work. Some users store their position in the ledger together with
// their data, some need none, and [Updates] keeps one in memory for the rest.
package tail

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// Config describes one follower of a ledger. It sets no timer unless Step or Failed asks for one.
type Config struct {
	Repo *refs.Repo

	// Step does the work that is due as of a snapshot. It is called at the start and whenever the
	// ledger has grown, never twice at once, so one call may cover many entries.
	// If again is not zero, Step is also called at that time.
	Step func(ctx context.Context, at *refs.Snapshot) (again time.Time, err error)

	// Failed reports an error of Step, the last of so many in a row, and returns how long to wait
	// before the next attempt. New entries do not shorten that wait, so a busy repository cannot make a
	// failing Step spin. If Failed is nil or returns zero, the next attempt comes with the next entry.
	// It is not called once the context has ended.
	Failed func(err error, failures int) time.Duration

	// Wake, which may be nil, asks for a Step at once, even after a failure.
	Wake Signal
}

// Run follows the ledger until ctx ends.
func Run(ctx context.Context, config Config) {
	for failures := 0; ctx.Err() == nil; {
		at := config.Repo.Snapshot()
		grown := at.Superseded()
		end := config.Repo.Maintenance.BeginTask()
		again, err := config.Step(ctx, at)
		end()
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil && config.Failed != nil {
			failures++
			if delay := config.Failed(err, failures); delay > 0 {
				grown, again = nil, time.Now().Add(delay)
			}
		}
		var alarm <-chan time.Time
		if !again.IsZero() {
			alarm = time.After(time.Until(again))
		}
		select {
		case <-grown:
		case <-alarm:
		case <-config.Wake:
		case <-ctx.Done():
		}
	}
}

// Start calls [Run] in a goroutine. stop ends it and waits for it, and may be called more than once.
func Start(ctx context.Context, config Config) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { Run(ctx, config) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Updates returns a Step that gives visit the ref updates of the entries after seq. Entries are read only if
// visit asks for them. If it fails, the next Step begins with the same updates.
func Updates(repo *refs.Repo, seq int, visit func(context.Context, iter.Seq2[refs.Update, error]) error) func(context.Context, *refs.Snapshot) (time.Time, error) {
	return func(ctx context.Context, at *refs.Snapshot) (time.Time, error) {
		err := visit(ctx, func(yield func(refs.Update, error) bool) {
			for entry, err := range repo.EntriesAfter(seq, at) {
				if err != nil {
					yield(refs.Update{}, err)
					return
				}
				for _, u := range entry.Updates {
					if !yield(u, nil) {
						return
					}
				}
			}
		})
		if err == nil {
			seq = at.Seq()
		}
		return time.Time{}, err
	}
}

// Backoff is first after one failure, and doubles with each further failure up to limit.
func Backoff(failures int, first, limit time.Duration) time.Duration {
	delay := first
	for ; failures > 1 && delay < limit; failures-- {
		delay *= 2
	}
	return min(delay, limit)
}

// Signal wakes a follower for a reason that the ledger does not record.
type Signal chan struct{}

// NewSignal returns a Signal that remembers one Send until it is received.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
