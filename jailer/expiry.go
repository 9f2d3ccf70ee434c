package jailer

import (
	"cmp"
	"time"
)

const (
	// DefaultHeldFor is how long a held push waits for a maintainer before it is discarded.
	DefaultHeldFor = 30 * 24 * time.Hour
	// byExpiry stands in a Record's DecidedBy when nobody decided in time. No actor can have this name.
	byExpiry = "(expired)"
)

// SetHeldFor replaces [DefaultHeldFor], unless d is zero, and discards what is overdue. Call it before the Jailer is shared.
func (j *Jailer) SetHeldFor(d time.Duration) {
	j.heldFor = cmp.Or(d, DefaultHeldFor)
	j.expireInPassing()
}

// Expire discards the pushes that have been held too long at now, and removes the LFS uploads that no push came for.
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
		_, failed := j.docket.settle(l.id, Discarded, byExpiry)
		err = cmp.Or(err, failed)
	}
	return err
}

func (j *Jailer) overdue(now time.Time) []label {
	deadline := now.Add(-j.heldFor).UnixNano()
	return j.docket.list(func(l label) bool { return l.verdict == Held && l.nanos <= deadline })
}
