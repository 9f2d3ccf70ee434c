package checks

import (
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
)

// State is the state of one check, or of all checks of a Place.
type State string

// The states of checks.
const (
	None    State = "none"
	Pending State = "pending"
	Running State = "running"
	Passed  State = "passed"
	Failed  State = "failed"
)

func resultFor(results []places.Result, key string) *places.Result {
	for i := range results {
		if results[i].Key == key {
			return &results[i]
		}
	}
	return nil
}

// Recorded sums up the latest results in an open Place's record, even if the trunk has moved since.
func Recorded(rules *places.Policy, p *places.Place) State {
	if len(rules.CheckKeys) == 0 || p.Head == p.Base {
		return None
	}
	state := Passed
	for _, key := range rules.CheckKeys {
		if r := resultFor(p.Checked.Results, key); r == nil {
			state = Pending
		} else if !r.Passed() {
			return Failed
		}
	}
	return state
}

// Due reports whether a Place's checks should run without anyone asking. The queue checks its own entries.
func Due(rules *places.Policy, p *places.Place) bool {
	return Recorded(rules, p) == Pending && p.Queued == nil && !p.OnlyImported() && !p.Remote()
}

// Failures names the checks that a Place's head last failed.
func Failures(rules *places.Policy, p *places.Place) (names []string) {
	for _, r := range p.Checked.Results {
		if !r.Passed() && (p.State != places.Open || slices.Contains(rules.CheckKeys, r.Key)) {
			names = append(names, r.Name)
		}
	}
	return names
}

// State sums up a Place's checks. A closed Place keeps those that it had.
func (r *Runner) State(rules *places.Policy, p *places.Place) State {
	switch {
	case p.State == places.Open && r.runningFor(p.ID) != "":
		return Running
	case p.State == places.Open:
		return Recorded(rules, p)
	case len(p.Checked.Results) == 0:
		return None
	case len(Failures(rules, p)) > 0:
		return Failed
	}
	return Passed
}

// ResultsOn returns a Place's result of each of the policy's checks on a merge result, or nil where it has none.
// Those that failed come with their output.
func ResultsOn(s *places.Store, rules *places.Policy, p places.Place, tree object.ID) ([]*places.Result, error) {
	results := make([]*places.Result, len(rules.CheckKeys))
	if p.Checked.Tree != tree {
		return results, nil
	}
	recorded := p.Checked.Results
	if len(Failures(rules, &p)) > 0 {
		h, err := s.History(p)
		if err != nil {
			return nil, err
		}
		recorded = h.Results
	}
	for i, key := range rules.CheckKeys {
		results[i] = resultFor(recorded, key)
	}
	return results, nil
}

// Report is the state of one check for a Place's head.
type Report struct {
	places.Result
	Run   string
	State State
	Tree  object.ID
	Stale bool // merging would now give another tree
}

// Reports describes each check of a Place, given the results in its history and the tree that merging it would give now.
func (r *Runner) Reports(rules *places.Policy, p places.Place, results []places.Result, tree object.ID) (reports []Report) {
	if p.Checked.Tree.IsZero() {
		results = nil // they are an earlier head's
	}
	report := func(result places.Result, run string) Report {
		out := Report{Result: result, Run: run, State: Failed, Tree: p.Checked.Tree, Stale: tree != p.Checked.Tree}
		if result.Passed() {
			out.State = Passed
		}
		return out
	}
	if p.State != places.Open {
		for _, result := range results {
			reports = append(reports, report(result, ""))
		}
		return reports
	}
	running := r.runningFor(p.ID)
	for i, check := range rules.Checks {
		out := Report{Result: places.Result{Name: check.Name}, Run: check.Run, State: Pending}
		if result := resultFor(results, rules.CheckKeys[i]); check.Name == running {
			out.State = Running
		} else if result != nil {
			out = report(*result, check.Run)
		}
		reports = append(reports, out)
	}
	return reports
}
