package jailer

import (
	"cmp"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// DefaultHeldFor is how long a held push waits for a maintainer before it is discarded.
	DefaultHeldFor = 30 * 24 * time.Hour
	// byExpiry stands in a Record's DecidedBy when nobody decided in time. No actor can have this name.
	byExpiry = "(expired)"
	// byMove stands there when one of its refs has moved, so that nobody could promote it any more.
	byMove = "(outdated)"
)

// Expire discards the pushes that have been held too long at now or whose refs have moved, and removes the LFS uploads that no push came for.
// Whatever looks at pushes does the former too, so a scheduler need only call it for the sake of the disk.
func (p *Pushes) Expire(now time.Time) error {
	p.docket.deciding.Lock()
	defer p.docket.deciding.Unlock()
	if err := p.expire(now); err != nil || !p.repo.LFS().Overdue(now) {
		return err
	}
	needed, err := p.HeldLFS()
	if err != nil {
		return err
	}
	return p.repo.LFS().Expire(now, needed)
}

// expireInPassing waits for no decision and fails no request: [Pushes.Decide] has the last word.
func (p *Pushes) expireInPassing() {
	if p.docket.deciding.TryLock() {
		defer p.docket.deciding.Unlock()
		_ = p.expire(time.Now())
	}
}

// expire goes on past a push that it cannot discard.
func (p *Pushes) expire(now time.Time) (err error) {
	for _, l := range p.overdue(now) {
		_, failed := p.docket.settle(l.id, Discarded, byExpiry, "no maintainer decided it in time")
		err = cmp.Or(err, failed)
	}
	for _, l := range p.docket.list(func(l label) bool { return l.verdict == Held }) {
		failed := p.retireIfOutdated(l)
		err = cmp.Or(err, failed)
	}
	return err
}

// retireIfOutdated discards a held push that no longer fits its refs.
func (p *Pushes) retireIfOutdated(l label) error {
	held, at := p.docket.digest(l), p.repo.Snapshot()
	for _, u := range held.updates {
		now := at.Get(u.Ref)
		if now == u.Old {
			continue
		}
		// A peer sends each push against the same tip until the first has entered, so a later one may follow it.
		if held.fromPeer && !now.IsZero() && !u.New.IsZero() && now != u.New {
			follows, err := p.buildsOn(l.id, u.New, now)
			if err != nil {
				return err
			}
			if follows {
				continue
			}
		}
		// The push itself may have moved the ref, if its promotion went through after its caller had given up.
		if err := p.settlePromoted(); err != nil || p.docket.verdictOf(l.id) != Held {
			return err
		}
		record, err := p.docket.settle(l.id, Discarded, byMove, Mask(u.Ref)+" has moved since the push was held")
		if err != nil {
			return err
		}
		p.dropUploads(record.Actor.Name, record.Large, record.Time)
		return nil
	}
	return nil
}

func (p *Pushes) buildsOn(id string, tip, ancestor object.ID) (bool, error) {
	objects, err := p.repo.OpenKept(p.docket.objectsPath(id))
	if err != nil {
		return false, err
	}
	defer objects.Close()
	return objects.History().Reaches(tip, ancestor)
}

func (p *Pushes) overdue(now time.Time) []label {
	deadline := now.Add(-p.heldFor).UnixNano()
	return p.docket.list(func(l label) bool { return l.verdict == Held && l.nanos <= deadline })
}
