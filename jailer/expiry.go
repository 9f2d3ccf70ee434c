package jailer

import (
	"errors"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// DefaultHeldFor is how long a held push waits for a maintainer before it is discarded.
	DefaultHeldFor = 30 * 24 * time.Hour
	// byExpiry is a Record's DecidedBy when nobody decided in time. No actor can have this name.
	byExpiry = "(expired)"
	// byMove is its DecidedBy when one of its refs has moved, so that it can no longer be promoted.
	byMove = "(outdated)"
)

// Expire discards held pushes that are overdue or whose refs have moved, and removes LFS uploads that no push has used.
// Every lookup also discards such pushes, so a scheduler needs to call this only to free the disk.
func (p *Pushes) Expire(now time.Time) error {
	p.store.deciding.Lock()
	defer p.store.deciding.Unlock()
	if err := p.expire(now); err != nil || !p.repo.LFS().Overdue(now) {
		return err
	}
	needed, err := p.HeldLFS()
	if err != nil {
		return err
	}
	return p.repo.LFS().Expire(now, needed)
}

// tryExpire does nothing while a decision is under way, and ignores errors. That is safe because [Pushes.Decide] checks again.
func (p *Pushes) tryExpire() {
	if p.store.deciding.TryLock() {
		defer p.store.deciding.Unlock()
		_ = p.expire(time.Now())
	}
}

// expire continues after a push that it cannot discard.
func (p *Pushes) expire(now time.Time) (err error) {
	for _, l := range p.overdue(now) {
		_, failed := p.store.saveDecision(l.id, Discarded, byExpiry, "no maintainer decided it in time")
		err = errors.Join(err, failed)
	}
	for _, l := range p.store.held() {
		err = errors.Join(err, p.discardIfOutdated(l))
	}
	return err
}

// discardIfOutdated discards a held push if one of its refs has moved.
func (p *Pushes) discardIfOutdated(l label) error {
	held, at := p.store.refSummary(l), p.repo.Snapshot()
	for _, u := range held.updates {
		now := at.Get(u.Ref)
		if now == u.Old {
			continue
		}
		// A peer bases each push on the same tip until the first is promoted, so a later push may build on the new tip.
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
		if err := p.catchUp(); err != nil || p.store.verdictOf(l.id) != Held {
			return err
		}
		record, err := p.store.saveDecision(l.id, Discarded, byMove, Mask(u.Ref)+" has moved since the push was held")
		if err != nil {
			return err
		}
		p.dropUploads(record.Actor.Name, record.LFS, record.Time)
		return nil
	}
	return nil
}

func (p *Pushes) buildsOn(id string, tip, ancestor object.ID) (bool, error) {
	objects, err := p.repo.OpenKept(p.store.objectsPath(id))
	if err != nil {
		return false, err
	}
	defer objects.Close()
	return objects.History().Reaches(tip, ancestor)
}

func (p *Pushes) overdue(now time.Time) []label {
	deadline := now.Add(-p.heldFor).UnixNano()
	return p.store.list(func(l label) bool { return l.verdict == Held && l.nanos <= deadline })
}
