package places

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Needs is what the trunk's policy asks of a Place before it lands.
type Needs struct {
	policy.Promotion

	rules     *policy.Policy
	invalid   error    // why the policy cannot be read; then it asks nothing here, and the Jailer refuses
	keys      []string // of each check
	allChecks string
}

// Needs reads the trunk's policy of this moment.
func (b *Book) Needs() *Needs { return b.needsAt(b.repo.Snapshot()) }

func (b *Book) needsAt(at *refs.Snapshot) *Needs {
	rules, err := b.jail.Policy(at)
	if err != nil {
		return &Needs{invalid: err}
	}
	n := &Needs{Promotion: rules.Promotion, rules: rules}
	for _, check := range n.Checks {
		n.keys = append(n.keys, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d", check.Name, check.Run, check.Timeout))))
	}
	n.allChecks = strings.Join(n.keys, " ")
	return n
}

// protects reports whether a Place's branch may be neither made nor deleted, as when the policy came after it.
func (n *Needs) protects(name string) bool { return n.invalid == nil && n.rules.Protects(name) }

// CheckState is how one check stands, or all of a Place's.
type CheckState string

// The states of checks.
const (
	NoChecks CheckState = "none"
	Pending  CheckState = "pending"
	Running  CheckState = "running"
	Passed   CheckState = "passed"
	Failed   CheckState = "failed"
)

// Checked is the latest checks of a Place's head. The operation that recorded them has their output.
type Checked struct {
	Trunk   object.ID `json:"trunk"`
	Tree    object.ID `json:"tree"` // the merge result
	Results []Result  `json:"results"`
}

// Result is how one check ended on one tree.
type Result struct {
	Name     string    `json:"name"`
	Key      string    `json:"key"` // a digest of the check as the policy stated it
	ExitCode int       `json:"exit_code"`
	Stopped  string    `json:"stopped,omitempty"` // the limit that it hit, or why it could not be run
	NotRun   bool      `json:"not_run,omitempty"` // which says nothing of the tree, so it is never reused
	Output   string    `json:"output,omitempty"`
	Seconds  float64   `json:"seconds"`
	Time     time.Time `json:"time"`
	Reused   bool      `json:"reused,omitempty"`
}

// Passed reports whether the check ran to its end, and succeeded.
func (r Result) Passed() bool { return r.ExitCode == 0 && r.Stopped == "" }

// Reason says why a check failed.
func (r Result) Reason() string {
	switch {
	case r.NotRun:
		return "it could not be run: " + r.Stopped
	case r.Stopped != "":
		return r.Stopped
	case r.ExitCode != 0:
		return fmt.Sprint("exit status ", r.ExitCode)
	}
	return ""
}

func resultFor(results []Result, key string) *Result {
	for i := range results {
		if results[i].Key == key {
			return &results[i]
		}
	}
	return nil
}

// state goes by the latest results, even if the trunk has moved since.
func (n *Needs) state(p *Place) CheckState {
	if len(n.keys) == 0 || p.Head == p.Base {
		return NoChecks
	}
	state := Passed
	for _, key := range n.keys {
		if r := resultFor(p.Checked.Results, key); r == nil {
			state = Pending
		} else if !r.Passed() {
			return Failed
		}
	}
	return state
}

// Failures names the checks that a Place's head last failed.
func (n *Needs) Failures(p *Place) (names []string) {
	for _, r := range p.Checked.Results {
		if !r.Passed() && (p.State != Open || slices.Contains(n.keys, r.Key)) {
			names = append(names, r.Name)
		}
	}
	return names
}

// CheckState sums up a Place's checks. A closed Place keeps those that it had.
func (b *Book) CheckState(p *Place, needs *Needs) CheckState {
	switch {
	case p.State == Open && b.checks.runningFor(p.ID) != "":
		return Running
	case p.State == Open:
		return needs.state(p)
	case len(p.Checked.Results) == 0:
		return NoChecks
	case len(needs.Failures(p)) > 0:
		return Failed
	}
	return Passed
}
