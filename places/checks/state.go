package checks

import (
	"cmp"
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
	Waiting State = "waiting" // for a slot or a reporter
	Running State = "running"
	Passed  State = "passed"
	Failed  State = "failed"
	Skipped State = "skipped" // only of one check, whose paths the change does not touch
)

// Ended reports whether a check has its result.
func (s State) Ended() bool { return s == Passed || s == Failed || s == Skipped }

func resultFor(results []places.Result, key string) *places.Result {
	for i := range results {
		if results[i].Answers(key) {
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
		if r := resultFor(p.Checked.Results, key); r == nil || r.Outage {
			state = Pending
		} else if !r.Passed() {
			return Failed
		}
	}
	return state
}

// Due reports whether a Place's checks should run without anyone asking. The queue checks its own entries.
func Due(rules *places.Policy, p *places.Place) bool {
	return Recorded(rules, p) == Pending && checkedUnasked(p)
}

func checkedUnasked(p *places.Place) bool { return p.Queued == nil && !p.OnlyImported() && !p.Remote() }

// Failures names the checks that a Place's head last failed.
func Failures(rules *places.Policy, p *places.Place) (names []string) {
	for _, r := range p.Checked.Results {
		if !r.Passed() && !r.Outage && (p.State != places.Open || slices.ContainsFunc(rules.CheckKeys, r.Answers)) {
			names = append(names, r.Name)
		}
	}
	return names
}

// State sums up a Place's checks. A closed Place keeps those that it had.
func (r *Runner) State(rules *places.Policy, p *places.Place) State {
	switch {
	case p.State == places.Open:
		return cmp.Or(r.liveState(p), Recorded(rules, p))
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
	Run, Reporter string
	State         State
	Ref           string // where its reporter fetches Commit, while it waits
	WhyWaiting    string // for a slot, if more is known than that
	Tree          object.ID
	Stale         bool // merging would now give another tree
}

func (r *Report) setResult(result places.Result, tree object.ID) {
	r.Result, r.Tree, r.State = result, tree, Failed
	switch {
	case result.Skipped:
		r.State = Skipped
	case result.Passed():
		r.State = Passed
	case result.Outage:
		r.State = Pending
	}
}

// Reports describes each check of a Place, given the results in its history and the tree that merging it would give now.
func (r *Runner) Reports(rules *places.Policy, p places.Place, results []places.Result, tree object.ID) (reports []Report) {
	if p.Checked.Tree.IsZero() {
		results = nil // they are an earlier head's
	}
	if p.State != places.Open {
		reports = make([]Report, len(results))
		for i, result := range results {
			reports[i].setResult(result, p.Checked.Tree)
		}
		return reports
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(rules.Rules.Environment.Images()) > 0 && Recorded(rules, &p) == Failed {
		r.doubtImages()
	}
	for i, check := range rules.Checks {
		out := Report{Result: places.Result{Name: check.Name}, Run: check.Run, Reporter: check.Reporter, State: Pending}
		t, recorded := r.liveTask(&p, rules.CheckKeys[i]), resultFor(results, rules.CheckKeys[i])
		switch {
		case t == nil && recorded != nil:
			out.setResult(*recorded, p.Checked.Tree)
		case t == nil:
		case t.result != nil:
			out.setResult(*t.result, t.attempt.tree)
		case t.execution != nil:
			out.State, out.Log = Running, t.execution.log
		case slices.Contains(r.requested, t):
			out.State, out.Commit, out.Ref = Waiting, t.attempt.Commit, t.attempt.ref()
		case check.Reporter == "":
			if out.State = Waiting; r.config.Slots != nil {
				out.WhyWaiting = r.config.Slots.WhyWaiting()
			}
		}
		out.Stale = out.State.Ended() && out.Tree != tree && (t == nil || !t.attempt.Queued)
		reports = append(reports, out)
	}
	return reports
}

// WhyWaiting says what keeps a Place's checks from their slots, if one waits and more is known than that.
func (r *Runner) WhyWaiting(p places.Place) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	waits := func(t *task) bool { return t.result == nil && t.execution == nil && t.Reporter == "" }
	if r.config.Slots == nil || !slices.ContainsFunc(r.liveTasks(&p), waits) {
		return ""
	}
	return r.config.Slots.WhyWaiting()
}

// liveTasks lists the checks that are under way for a Place's head. It needs the lock.
func (r *Runner) liveTasks(p *places.Place) (tasks []*task) {
	for _, a := range r.attempts[p.ID] {
		if a.Queued || a.Places[0].Head == p.Head {
			tasks = append(tasks, a.tasks...)
		}
	}
	return tasks
}

// liveTask picks the task that says most of one check of a Place: that of the candidate with the fewest other Places.
// A failure beside others may be theirs, so it is left out. It needs the lock.
func (r *Runner) liveTask(p *places.Place, key string) (best *task) {
	for _, t := range r.liveTasks(p) {
		others := len(t.attempt.Places) - 1
		if t.key != key || (others > 0 && t.result != nil && !t.result.Passed()) {
			continue
		}
		if best == nil || others < len(best.attempt.Places) {
			best = t
		}
	}
	return best
}

// liveState is running or waiting if a check of the Place is, and otherwise empty.
func (r *Runner) liveState(p *places.Place) (state State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.liveTasks(p) {
		switch {
		case t.result != nil:
		case t.execution != nil:
			return Running
		case t.Reporter == "" || slices.Contains(r.requested, t):
			state = Waiting
		}
	}
	return state
}
