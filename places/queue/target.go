package queue

import (
	"context"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

// tipResults remembers how checks have ended on the tip of each target, which tells a broken target from a bad Place.
type tipResults struct {
	mu      sync.Mutex
	targets map[string]checkedTip
}

type checkedTip struct {
	commit  object.ID
	results map[string]places.Result // by key, without their output
}

func failures(results []places.Result) []places.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r places.Result) bool { return r.Passed() || r.NotRun })
}

func (t *tipResults) note(target string, tip object.ID, results []places.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.targets == nil {
		t.targets = map[string]checkedTip{}
	}
	if known, ok := t.targets[target]; !ok || known.commit != tip {
		t.targets[target] = checkedTip{tip, map[string]places.Result{}}
	}
	for _, result := range results {
		if !result.NotRun && !result.Skipped {
			result.Output = ""
			t.targets[target].results[result.Key] = result
		}
	}
}

func (t *tipResults) lookup(target string, tip object.ID, key string) (places.Result, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.targets[target]
	result, ok := known.results[key]
	return result, ok && known.commit == tip
}

// outcome is passed if the tip passes any check that has failed among results, and failed if it fails too.
func (t *tipResults) outcome(target string, tip object.ID, results []places.Result) outcome {
	onTip := unknown
	for _, failure := range failures(results) {
		if result, ok := t.lookup(target, tip, failure.Key); ok && result.Passed() {
			return passed
		} else if ok {
			onTip = failed
		}
	}
	return onTip
}

// broken describes the first failure among results that the tip shares. It is nil if none is known.
func (t *tipResults) broken(target string, tip object.ID, results []places.Result) *fault.Error {
	for _, failure := range failures(results) {
		if result, ok := t.lookup(target, tip, failure.Key); ok && !result.Passed() {
			return fault.New(fault.Conflict, "%s itself is broken: the check %s failed on its tip %s, with no Place merged: %s", target, result.Name, tip.Short(), result.Reason()).
				Hint("promote a Place that mends %s", target)
		}
	}
	return nil
}

// suspend lets others pass an entry that fails on a broken target. It stays queued, and is checked again once the target moves.
func (q *Queue) suspend(ctx context.Context, p places.Place, tip object.ID, rules *places.Policy, why *fault.Error) error {
	_, err := q.store.Amend(ctx, identity.Forge(q.config.Forge), p.ID, func(now *places.Place) (places.Operation, error) {
		if !now.Queued.Is(p.Queued) {
			return places.Operation{}, nil
		}
		entry := *now.Queued
		entry.Broken = &places.BrokenTarget{Tip: tip, Checks: rules.CheckKeys, Reason: jailer.Mask(why.Cause)}
		now.Queued = &entry
		return places.Operation{Kind: places.KindQueue}, nil
	})
	return err
}

// suspended reports whether an entry waits for its target to be mended.
func suspended(p *places.Place, tip object.ID, rules *places.Policy) bool {
	broken := p.Queued.Broken
	return broken != nil && broken.Tip == tip && slices.Equal(broken.Checks, rules.CheckKeys)
}

func whySuspended(p places.Place) *fault.Error {
	return fault.New(fault.Conflict, "%s", p.Queued.Broken.Reason).
		Hint("promote a Place that mends it; %s is not to blame, stays queued, and is checked again then", p.Name)
}
