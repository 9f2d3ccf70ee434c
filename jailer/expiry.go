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

// SetHeldFor replaces [DefaultHeldFor], unless d is zero, and discards what is overdue. Call it before the Jailer is shared.
func (j *Jailer) SetHeldFor(d time.Duration) {
	j.heldFor = cmp.Or(d, DefaultHeldFor)
	j.expireInPassing()
}

// Expire discards the pushes that have been held too long at now or whose refs have moved, and removes the LFS uploads that no push came for.
// Whatever looks at pushes does the former too, so a scheduler need only call it for the sake of the disk.
func (j *Jailer) Expire(now time.Time) error {
	j.docket.deciding.Lock()
	defer j.docket.deciding.Unlock()
	if err := j.expire(now); err != nil || !j.repo.Large().Overdue(now) {
		return err
	}
	needed, err := j.heldLarge()
	if err != nil {
		return err
	}
	return j.repo.Large().Expire(now, needed)
}

// expireInPassing waits for no decision and fails no request: [Jailer.Decide] has the last word.
func (j *Jailer) expireInPassing() {
	if j.docket.deciding.TryLock() {
		defer j.docket.deciding.Unlock()
		_ = j.expire(time.Now())
	}
}

// expire goes on past a push that it cannot discard.
func (j *Jailer) expire(now time.Time) (err error) {
	for _, l := range j.overdue(now) {
		_, failed := j.docket.settle(l.id, Discarded, byExpiry, "no maintainer decided it in time")
		err = cmp.Or(err, failed)
	}
	for _, l := range j.docket.list(func(l label) bool { return l.verdict == Held }) {
		failed := j.retireIfOutdated(l)
		err = cmp.Or(err, failed)
	}
	return err
}

// retireIfOutdated discards a held push that no longer fits its refs.
func (j *Jailer) retireIfOutdated(l label) error {
	held, at := j.docket.digest(l), j.repo.Snapshot()
	for _, u := range held.updates {
		now := at.Get(u.Ref)
		if now == u.Old {
			continue
		}
		// A peer sends each push against the same tip until the first has entered, so a later one may follow it.
		if held.fromPeer && !now.IsZero() && !u.New.IsZero() && now != u.New {
			follows, err := j.buildsOn(l.id, u.New, now)
			if err != nil {
				return err
			}
			if follows {
				continue
			}
		}
		// The push itself may have moved the ref, if its promotion went through after its caller had given up.
		if err := j.settlePromoted(); err != nil || j.docket.verdictOf(l.id) != Held {
			return err
		}
		record, err := j.docket.settle(l.id, Discarded, byMove, Mask(u.Ref)+" has moved since the push was held")
		if err != nil {
			return err
		}
		j.dropUploads(record.Actor.Name, record.Large, record.Time)
		return nil
	}
	return nil
}

func (j *Jailer) buildsOn(id string, tip, ancestor object.ID) (bool, error) {
	objects, err := j.repo.OpenKept(j.docket.objectsPath(id))
	if err != nil {
		return false, err
	}
	defer objects.Close()
	return objects.History().Reaches(tip, ancestor)
}

func (j *Jailer) overdue(now time.Time) []label {
	deadline := now.Add(-j.heldFor).UnixNano()
	return j.docket.list(func(l label) bool { return l.verdict == Held && l.nanos <= deadline })
}
