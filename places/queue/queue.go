// Package queue promotes Places. A promotion that must wait for checks takes its turn in a queue,
// and a Place that the policy's auto_paths cover lands with nobody promoting it.
package queue

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/internal/worker"
	"github.com/bailey-forge/bailey/refs"
)

// maxRechecks bounds how often one entry is checked, when direct pushes keep moving the trunk under it.
const maxRechecks = 5

// Config is what a [Queue] needs.
type Config struct {
	Places *places.Store
	Checks *checks.Runner
	// Marker is a file that exists while promotions or checks may be due, so that a starting forge
	// opens only the repositories that have some.
	Marker string
	Log    *slog.Logger
}

// Queue promotes the Places of one repository. It is safe for concurrent use.
type Queue struct {
	config  Config
	store   *places.Store
	landing sync.Mutex // promotions take turns, since each builds on the one before

	marking sync.Mutex // keeps the marker from being removed under an entry that is being written
	marked  bool
}

// New returns a Queue whose entries wait until [Queue.Start].
func New(config Config) *Queue {
	_, err := os.Stat(config.Marker)
	return &Queue{config: config, store: config.Places, marked: err == nil}
}

// Start lands, in the background, what is queued or may land unattended.
func (q *Queue) Start() (stop func()) { return worker.Start(q.store.Repo, q.config.Log, nil, q.next) }

// Entries lists the queue from its front.
func (q *Queue) Entries() ([]places.Place, error) {
	entries, err := q.store.Select(math.MaxInt, func(p *places.Place) bool { return p.Queued != nil })
	slices.SortFunc(entries, func(x, y places.Place) int {
		return cmp.Or(x.Queued.Time.Compare(y.Queued.Time), cmp.Compare(x.ID, y.ID))
	})
	return entries, err
}

// add queues a Place. One that is already queued keeps its position, and gets the new options.
func (q *Queue) add(ctx context.Context, by identity.Principal, seen places.Place, how places.Promotion) (places.Place, error) {
	q.marking.Lock()
	defer q.marking.Unlock()
	if err := durable.WriteFile(q.config.Marker, nil); err != nil {
		return seen, err
	}
	q.marked = true
	return q.store.Amend(ctx, by, seen.ID, func(p *places.Place) (places.Operation, error) {
		entry := &places.Queued{By: by.Actor, Time: time.Now().UTC(), Promotion: how}
		if p.Queued != nil {
			entry.Time = p.Queued.Time
		}
		p.Queued, p.LeftQueue = entry, ""
		return places.Operation{Kind: places.KindQueue}, p.CheckOpen(seen.Head.String())
	})
}

// Remove takes a Place out of the queue, if it is there, and stops its checks.
func (q *Queue) Remove(ctx context.Context, maintainer identity.Principal, name string) (places.Place, error) {
	return q.store.Amend(ctx, maintainer, name, func(p *places.Place) (places.Operation, error) {
		if p.Queued == nil {
			return places.Operation{}, p.CheckOpen("")
		}
		p.LeaveQueue(maintainer.Name + " took it out")
		p.Stop(p.Head)
		return places.Operation{Kind: places.KindDequeue}, nil
	})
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

// next lands or ejects the front of the queue. With an empty queue it turns to auto_paths.
func (q *Queue) next(ctx context.Context, tried *worker.Attempts) (worked bool, err error) {
	entries, err := q.Entries()
	if err != nil {
		return false, err
	}
	if err := q.updateMarker(); err != nil {
		return false, err
	}
	if len(entries) == 0 {
		return q.promoteUnattended(ctx, tried)
	}
	p := entries[0]
	stillQueued := func(now places.Place) bool { return now.Queued.Is(p.Queued) }
	cause := q.checkAndLand(ctx, p.ID, stillQueued, func(now places.Place) (decision, error) {
		if !stillQueued(now) {
			return decision{}, checks.ErrSuperseded
		}
		by, err := q.store.Directory.Active(ctx, now.Queued.By)
		if fault.KindOf(err) != fault.Internal || (err == nil && !by.Maintainer) {
			err = fault.New(fault.Denied, "%s, who queued it, is no longer a maintainer", now.Queued.By.Name).Hint("a maintainer must promote it again")
		}
		return decision{Promotion: now.Queued.Promotion, by: by}, err
	})
	if cause == nil || ctx.Err() != nil {
		return true, nil //nolint:nilerr // an entry that a shutdown cut short stays queued
	}
	if disk.Trouble(cause) {
		return true, cause // it keeps its position, and the worker tries again after a rest
	}
	return true, q.eject(ctx, p, cause)
}

// eject takes an entry that could not land out of the queue, and records why.
func (q *Queue) eject(ctx context.Context, p places.Place, cause error) error {
	reason := jailer.Mask(cause.Error())
	if fault.KindOf(cause) == fault.Internal {
		q.config.Log.Error("a promotion failed", "place", p.Name, "error", cause)
		reason = "the forge failed while landing it, and its log has the cause"
		if damage, ok := errors.AsType[*refs.Damage](cause); ok {
			reason = damage.Shown().Error()
		}
	}
	_, err := q.store.Amend(ctx, identity.Forge(q.store.Repo), p.ID, func(now *places.Place) (places.Operation, error) {
		if !now.Queued.Is(p.Queued) {
			return places.Operation{}, nil
		}
		now.LeaveQueue(reason)
		return places.Operation{Kind: places.KindDequeue}, nil
	})
	return err
}

// checkAndLand runs a Place's checks until it has results for the trunk as it is, and then lands it or says why not.
func (q *Queue) checkAndLand(ctx context.Context, id string, wanted func(places.Place) bool, decide decider) error {
	for round := range maxRechecks + 1 {
		_, err := q.land(ctx, id, decide, round > 0)
		if !errors.Is(err, errUnchecked) {
			return err
		}
		if round == maxRechecks {
			break
		}
		if err := q.config.Checks.Run(ctx, id, false, wanted); err != nil {
			return err
		}
	}
	return fault.New(fault.Conflict, "the trunk moved during each of %d runs of the checks", maxRechecks).Hint("promote it again once direct pushes have stopped")
}
