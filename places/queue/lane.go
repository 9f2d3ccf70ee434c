package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// maxRestarts bounds how often the checks of the front entry start over, when direct pushes keep moving the target.
	maxRestarts = 5
	// maxStale bounds how often a landing is tried again because another transaction came first.
	maxStale = 200
)

// lane works through the queue of one target. All that it holds is derived from the Places' records,
// so a crash loses only time. Only the queue's worker uses it.
type lane struct {
	queue  *Queue
	target string

	tip       object.ID
	checkKeys []string
	objects   *refs.Quarantine
	merges    map[string]*merged // by Place ID
	batch     []*merged          // from the front, each merged onto the one before
	ahead     forecast

	attempts map[object.ID]*attempt // by [lane.keyOf]
	probe    *attempt               // of the target's own tip
	checking sync.WaitGroup
	arrivals arrivals

	front    string // the ID of the Place whose restarts are counted
	restarts int
	stale    int // landings in a row that lost a race for the ledger
	singly   int // entries to land one at a time, to find the one for which their batch could not be committed
}

// close stops the lane's checks, and drops its merges.
func (l *lane) close() {
	for _, a := range l.attempts {
		a.cancel()
	}
	if l.probe != nil {
		l.probe.cancel()
	}
	l.checking.Wait()
	if l.objects != nil {
		l.objects.Close()
	}
	l.objects, l.merges, l.batch, l.attempts, l.probe, l.ahead = nil, nil, nil, nil, nil, forecast{}
}

// follow starts over if the target has moved by other means than the queue, or the policy has other checks.
func (l *lane) follow(tip object.ID, rules *places.Policy, front places.Place) error {
	if l.front != front.ID {
		l.front, l.restarts = front.ID, 0
	}
	if l.objects != nil && l.tip == tip && slices.Equal(l.checkKeys, rules.CheckKeys) {
		return nil
	}
	if l.tip != tip && len(l.attempts) > 0 {
		l.restarts++
	}
	l.close()
	objects := l.queue.store.Repo.NewQuarantine()
	if err := objects.Unload(); err != nil { // after which checks can read it while it grows
		objects.Close()
		return err
	}
	l.tip, l.checkKeys, l.objects, l.attempts = tip, rules.CheckKeys, objects, map[object.ID]*attempt{}
	return nil
}

// step does what is due for the entries that may land now, and for the parts of stacks that wait for them.
// It reports whether it has changed the queue.
func (l *lane) step(ctx context.Context, at *refs.Snapshot, entries, stacked []places.Place) (changed bool, err error) {
	q, rules := l.queue, l.queue.store.PolicyAt(at)
	if err := l.follow(at.Get(refs.Heads+l.target), rules, entries[0]); err != nil {
		return false, err
	}
	if l.restarts >= maxRestarts {
		l.restarts = 0
		return true, q.eject(ctx, entries[0], fault.New(fault.Conflict, "%s moved during each of %d runs of the checks", l.target, maxRestarts).
			Hint("promote it again once direct pushes have stopped"))
	}
	if l.singly > 0 {
		entries = entries[:1]
	}
	refused, err := l.build(ctx, at, entries)
	if err != nil {
		return false, err
	}
	if refused != nil {
		return true, q.eject(ctx, refused.place, refused.refusal)
	}
	if len(rules.Checks) == 0 {
		return true, l.land(ctx, at, len(l.batch), places.Checked{})
	}
	prefixes, err := l.outcomes(rules)
	if err != nil {
		return false, err
	}
	next := choose(prefixes, q.config.Checks.Slots())
	switch {
	case next.land > 0:
		return true, l.land(ctx, at, next.land, l.attemptOn(rules, next.land).checked)
	case next.blame:
		defer l.cancel(l.keyOf(rules, 1)) // or else an entry that comes straight back would leave for the same attempt
		return true, l.blame(ctx, at, l.attemptOn(rules, 1))
	case next.broken:
		return true, q.suspend(ctx, l.batch[0].place, l.tip, rules, q.tips.broken(l.target, l.tip, l.attemptOn(rules, 1).checked.Results))
	}
	for _, n := range next.cancel {
		l.cancel(l.keyOf(rules, n))
	}
	if wait := l.arrivals.wait(entries[len(entries)-1].Queued.Time, prefixes); wait > 0 && len(next.start) > 0 {
		time.AfterFunc(wait, q.wake.Send)
		next.start = nil
	}
	for _, n := range next.start {
		l.start(ctx, at, rules, n)
	}
	l.lookAhead(ctx, at, rules, stacked)
	return false, nil
}

// land asks every guard again for each of the first n entries, and lands them all in one transaction.
func (l *lane) land(ctx context.Context, at *refs.Snapshot, n int, checked places.Checked) error {
	batch := make([]*rehearsal, n)
	for i, m := range l.batch[:n] {
		var err error
		batch[i], err = l.rehearse(ctx, at, m)
		if ctx.Err() != nil || disk.Trouble(err) {
			return errors.Join(err, ctx.Err())
		}
		if err != nil {
			m.refusal = err
			return nil //nolint:nilerr // the next step builds the batch without it
		}
	}
	err := l.queue.commit(ctx, batch, checked)
	switch {
	case err == nil:
		l.tip, l.stale, l.singly = l.batch[n-1].commit, 0, max(l.singly-1, 0)
		l.queue.tips.note(l.target, l.tip, checked.Results)
		if l.probe != nil {
			l.probe.cancel()
			l.probe = nil
		}
		l.queue.store.Restack(ctx) // or else the next step may find no entry that can land, and stop the checks of the forecast
		return nil
	case errors.Is(err, refs.ErrStale) && l.stale < maxStale:
		l.stale++
		return nil
	case ctx.Err() != nil || disk.Trouble(err):
		return err // the entries keep their positions, and the worker tries again after a rest
	case n > 1:
		l.stale, l.singly = 0, n
		return nil
	}
	l.stale, l.singly = 0, 0
	return l.queue.eject(ctx, l.batch[0].place, err)
}

// blame takes out the front entry, whose checks have not passed.
func (l *lane) blame(ctx context.Context, at *refs.Snapshot, a *attempt) error {
	front := l.batch[0]
	if a.err != nil {
		return l.queue.eject(ctx, front.place, a.err)
	}
	checked := a.checked
	checked.Trunk = l.tip
	if err := l.queue.recordChecks(ctx, front.place, checked); err != nil {
		return err
	}
	r := l.queue.newRehearsal(at, l.objects, front.place, decision{})
	for _, result := range checked.Results {
		r.weigh(&result)
	}
	if r.notRun != nil {
		r.block(r.notRun, "")
	}
	return l.queue.eject(ctx, front.place, r.refusal())
}
