package queue

import (
	"context"
	"maps"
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

// cancelUnwanted stops the checks that are neither of a prefix nor of the forecast.
func (l *lane) cancelUnwanted(rules *places.Policy) {
	unwanted := maps.Clone(l.attempts)
	for n := range l.batch {
		delete(unwanted, l.keyOf(rules, n+1))
	}
	for key := range unwanted {
		if !slices.Contains(l.ahead.trees, key) {
			l.cancel(key)
		}
	}
}

// start checks the first n entries, or the target alone if n is 0.
func (l *lane) start(ctx context.Context, at *refs.Snapshot, rules *places.Policy, n int) {
	if n > 0 && l.attemptOn(rules, n) != nil { // another prefix has the same tree
		return
	}
	l.arrivals.started = time.Now()
	candidate := l.candidate(at, l.batch[:n])
	if n > 0 {
		l.attempts[l.keyOf(rules, n)] = l.check(ctx, candidate)
		return
	}
	for _, result := range failures(l.attemptOn(rules, 1).checked.Results) {
		candidate.Only = append(candidate.Only, result.Key)
	}
	l.probe = l.check(ctx, candidate)
}

// candidate is the target with some entries, each merged onto the one before.
func (l *lane) candidate(at *refs.Snapshot, line []*merged) checks.Candidate {
	c := checks.Candidate{At: at, Objects: l.objects, Commit: l.tip, Target: l.target, Base: l.tip, Queued: true}
	for _, m := range line {
		c.Commit, c.Places = m.commit, append(c.Places, m.place)
	}
	return c
}

// check runs in the background, and wakes the queue when it has ended.
func (l *lane) check(ctx context.Context, candidate checks.Candidate) *attempt {
	ctx, cancel := context.WithCancel(ctx)
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	l.checking.Go(func() {
		defer cancel()
		a.checked, a.err = l.queue.config.Checks.Check(ctx, candidate)
		close(a.done)
		l.queue.wake.Send()
	})
	return a
}

// outcomes says what is known of each prefix of the batch, and stops the checks of those that are gone.
func (l *lane) outcomes(rules *places.Policy) ([]outcome, error) {
	prefixes := make([]outcome, len(l.batch)+1)
	for n := 1; n < len(prefixes); n++ {
		a := l.attemptOn(rules, n)
		if prefixes[n] = a.outcome(); prefixes[n] == failed && disk.Trouble(a.err) {
			l.cancel(l.keyOf(rules, n))
			return nil, a.err
		}
	}
	l.cancelUnwanted(rules)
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
