package queue

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// attempt is the checks of one prefix. checked and err may be read once done is closed.
type attempt struct {
	cancel  func()
	done    chan struct{}
	checked places.Checked
	err     error
}

func (a *attempt) outcome() outcome {
	if a == nil {
		return unknown
	}
	select {
	case <-a.done:
	default:
		return running
	}
	if a.err == nil && a.checked.Passed() {
		return passed
	}
	return failed
}

func hasReporter(rules *places.Policy) bool {
	return slices.ContainsFunc(rules.Checks, func(c policy.Check) bool { return c.Reporter != "" })
}

// keyOf names what the checks of a prefix are about. That is its tree, so that they go on when only
// a commit's message changes, unless a report from outside ties them to the commit.
func (l *lane) keyOf(rules *places.Policy, n int) object.ID {
	if hasReporter(rules) {
		return l.batch[n-1].commit
	}
	return l.batch[n-1].tree
}

func (l *lane) attemptOn(rules *places.Policy, n int) *attempt { return l.attempts[l.keyOf(rules, n)] }

func (l *lane) cancel(key object.ID) {
	if a := l.attempts[key]; a != nil {
		a.cancel()
		delete(l.attempts, key)
	}
}

// start checks the first n entries in the background, or the target alone if n is 0.
func (l *lane) start(ctx context.Context, at *refs.Snapshot, rules *places.Policy, n int) {
	if n > 0 && l.attemptOn(rules, n) != nil { // another prefix has the same tree
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	candidate := checks.Candidate{At: at, Objects: l.objects, Commit: l.tip, Target: l.target, Base: l.tip, Queued: true}
	for _, m := range l.batch[:n] {
		candidate.Commit, candidate.Places = m.commit, append(candidate.Places, m.place)
	}
	if n == 0 {
		l.probe = a
		for _, result := range failures(l.attemptOn(rules, 1).checked.Results) {
			candidate.Only = append(candidate.Only, result.Key)
		}
	} else {
		l.attempts[l.keyOf(rules, n)] = a
	}
	l.arrivals.started = time.Now()
	l.checking.Go(func() {
		defer cancel()
		a.checked, a.err = l.queue.config.Checks.Check(ctx, candidate)
		close(a.done)
		l.queue.wake.Send()
	})
}

// outcomes says what is known of each prefix of the batch, and stops the checks of those that are gone.
func (l *lane) outcomes(rules *places.Policy) ([]outcome, error) {
	prefixes, wanted := make([]outcome, len(l.batch)+1), map[object.ID]bool{}
	for n := 1; n < len(prefixes); n++ {
		key := l.keyOf(rules, n)
		a := l.attempts[key]
		prefixes[n], wanted[key] = a.outcome(), true
		if prefixes[n] == failed && disk.Trouble(a.err) {
			l.cancel(key)
			return nil, a.err
		}
	}
	for key := range l.attempts {
		if !wanted[key] {
			l.cancel(key)
		}
	}
	if prefixes[1] != failed {
		return prefixes, nil
	}
	var err error
	prefixes[0], err = l.targetOutcome(l.attemptOn(rules, 1))
	return prefixes, err
}

// targetOutcome says how the target alone does in the checks that the front entry has failed.
func (l *lane) targetOutcome(front *attempt) (outcome, error) {
	if front.err != nil || front.checked.Failure() == nil {
		return passed, nil //nolint:nilerr // no check has failed, so the entry leaves with the reason why they could not be run
	}
	if l.probe.outcome() == running {
		return running, nil
	}
	if probe := l.probe; probe != nil {
		l.probe = nil
		if disk.Trouble(probe.err) {
			return unknown, probe.err
		}
		l.queue.tips.note(l.target, l.tip, probe.checked.Results)
		if probe.err != nil || (!probe.checked.Passed() && probe.checked.Failure() == nil) {
			front.err = fault.New(fault.Conflict, "the check %s failed on its merge into %s, and could not be run on %[2]s alone, so the cause is unknown",
				front.checked.Failure().Name, l.target).Hint("`place promote` tries again")
			return passed, nil //nolint:nilerr // likewise
		}
	}
	return l.queue.tips.outcome(l.target, l.tip, front.checked.Results), nil
}

// Promotions come in bursts. If each took a slot as it came, the first few would take all, and the rest would wait a whole round.
const (
	burstGap     = 500 * time.Millisecond
	maxBurstWait = 3 * time.Second
)

// arrivals holds back further checks during a burst of promotions. It never delays the first, or the search for a failure.
type arrivals struct{ started time.Time }

func (a arrivals) wait(latest time.Time, prefixes []outcome) time.Duration {
	if !slices.Contains(prefixes, running) || slices.Contains(prefixes, failed) {
		return 0
	}
	return min(burstGap-time.Since(latest), maxBurstWait-time.Since(a.started))
}
