package places

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
)

// maxRechecks bounds how often one entry is checked, when direct pushes keep moving the trunk under it.
const maxRechecks = 5

// Queued is a maintainer's decision to land a head once its checks pass. The queue is nothing but these,
// in the Places' own records, so it survives whatever they do.
type Queued struct {
	By   refs.Actor `json:"by"`
	Time time.Time  `json:"time"`
	Promotion
}

func (q *Queued) is(other *Queued) bool { return q != nil && other != nil && q.Time.Equal(other.Time) }

type queue struct {
	mu     sync.Mutex // keeps the marker from being removed under an entry that is being written
	marked bool
}

// enqueue leaves an entry that is already there its turn, and gives it the new terms.
func (b *Book) enqueue(ctx context.Context, by identity.Principal, seen Place, how Promotion) (Place, error) {
	b.queue.mu.Lock()
	defer b.queue.mu.Unlock()
	if err := durable.WriteFile(b.staff.Marker, nil); err != nil {
		return seen, err
	}
	b.queue.marked = true
	return b.amend(ctx, by, seen.ID, func(p *Place) (Operation, error) {
		entry := &Queued{By: by.Actor, Time: time.Now().UTC(), Promotion: how}
		if p.Queued != nil {
			entry.Time = p.Queued.Time
		}
		p.Queued, p.LeftQueue = entry, ""
		return Operation{Kind: KindQueue}, cmp.Or(mustBeOpen(*p), checkHead(*p, seen.Head.String()))
	})
}

// Dequeue takes a Place out of the queue, if it is there, and stops its checks.
func (b *Book) Dequeue(ctx context.Context, maintainer identity.Principal, name string) (Place, error) {
	return b.amend(ctx, maintainer, name, func(p *Place) (Operation, error) {
		if p.Queued == nil {
			return Operation{}, mustBeOpen(*p)
		}
		p.leaveQueue(maintainer.Name + " took it out")
		p.stop(p.Head)
		return Operation{Kind: KindDequeue}, nil
	})
}

func (p *Place) leaveQueue(reason string) {
	if p.LeftQueue = ""; p.Queued != nil {
		p.Queued, p.LeftQueue = nil, reason
	}
}

// queued lists the queue from its front.
func (b *Book) queued() ([]Place, error) {
	_, open, err := b.index.Opened()
	var line []Place
	for _, p := range open {
		if p.Queued != nil {
			line = append(line, *p)
		}
	}
	slices.SortFunc(line, func(x, y Place) int { return cmp.Or(x.Queued.Time.Compare(y.Queued.Time), cmp.Compare(x.ID, y.ID)) })
	return line, err
}

// updateMarker has the marker there for as long as something may happen to a Place with nobody calling.
func (b *Book) updateMarker() error {
	b.queue.mu.Lock()
	defer b.queue.mu.Unlock()
	needs := b.Needs()
	unattended := needs.invalid == nil && needs.rules.HasAutoPaths()
	due, err := b.Select(1, func(p *Place) bool {
		return p.Queued != nil || needs.checksDue(p) || (unattended && p.mayGoUnattended())
	})
	switch {
	case err != nil || b.queue.marked == (len(due) > 0):
		return err
	case b.queue.marked:
		_ = os.Remove(b.staff.Marker) // one that stays only opens the repository early
	default:
		if err := durable.WriteFile(b.staff.Marker, nil); err != nil {
			return err
		}
	}
	b.queue.marked = !b.queue.marked
	return nil
}

// promoteNext lands the front of the queue or has it leave, and with an empty queue turns to auto_paths.
func (b *Book) promoteNext(ctx context.Context, tried *attempts) (worked bool, err error) {
	line, err := b.queued()
	if err = cmp.Or(err, b.updateMarker()); err != nil {
		return false, err
	}
	if len(line) == 0 {
		return b.promoteUnattended(ctx, tried)
	}
	p := line[0]
	ours := func(now Place) bool { return now.Queued.is(p.Queued) }
	cause := b.checkAndLand(ctx, p.ID, ours, func(now Place) (identity.Principal, Promotion, error) {
		if !ours(now) {
			return identity.Principal{}, Promotion{}, errSuperseded
		}
		by, err := b.directory.Active(ctx, now.Queued.By)
		if fault.KindOf(err) != fault.Internal || (err == nil && !by.Maintainer) {
			err = fault.New(fault.Denied, "%s, who queued it, is no longer a maintainer", now.Queued.By.Name).Hint("a maintainer must promote it again")
		}
		return by, now.Queued.Promotion, err
	})
	if cause == nil || ctx.Err() != nil {
		return true, nil //nolint:nilerr // an entry that a shutdown cut short stays queued
	}
	if disk.Trouble(cause) {
		return true, cause // it keeps its turn, and the worker tries again after a rest
	}
	reason := jailer.Mask(cause.Error())
	if fault.KindOf(cause) == fault.Internal {
		b.staff.Log.Error("a promotion failed", "place", p.Name, "error", cause)
		reason = "the forge failed while landing it, and its log has the cause"
		if damage, ok := errors.AsType[*refs.Damage](cause); ok {
			reason = damage.Shown().Error()
		}
	}
	_, err = b.amend(ctx, identity.Forge(b.repo), p.ID, func(now *Place) (Operation, error) {
		if !ours(*now) {
			return Operation{}, nil
		}
		now.leaveQueue(reason)
		return Operation{Kind: KindDequeue}, nil
	})
	return true, err
}

// checkAndLand runs a Place's checks until it has results for the trunk as it is, and then lands it or says why not.
func (b *Book) checkAndLand(ctx context.Context, id string, wanted func(Place) bool, decide decider) error {
	for round := range maxRechecks + 1 {
		_, err := b.land(ctx, id, decide, round > 0)
		if !errors.Is(err, errUnchecked) {
			return err
		}
		if round == maxRechecks {
			break
		}
		if err := b.check(ctx, id, false, wanted); err != nil {
			return err
		}
	}
	return fault.New(fault.Conflict, "the trunk moved during each of %d runs of the checks", maxRechecks).Hint("promote it again once direct pushes have stopped")
}
