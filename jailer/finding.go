package jailer

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs/object"
)

// Verdict is what becomes of a push, as a whole.
type Verdict string

// The verdicts.
const (
	Promoted  Verdict = "promoted"
	Held      Verdict = "held"
	Discarded Verdict = "discarded"
)

const (
	ruleOwnership     = "ownership"
	ruleProtected     = "protected"
	ruleSecret        = "secret"
	ruleFileSize      = "file-size"
	ruleUnsigned      = "unsigned"
	ruleInvalidPolicy = "invalid-policy"
	ruleMalformed     = "malformed"
	ruleSensitivePath = "sensitive-path"
)

// maxFindingsPerRule keeps a report readable when a push vendors ten thousand files.
const maxFindingsPerRule = 100

// Finding is one reason to hold or discard a push. It never holds a secret.
type Finding struct {
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"verdict"`
	Ref     string  `json:"ref"`
	Commit  string  `json:"commit"`
	Path    string  `json:"path"`
	Line    int     `json:"line"`
	Message string  `json:"message"` // the cause, and how to recover

	order int // of the commit in the push
}

// Where names the finding's commit, path and line, or else its ref.
// The template of a push's page calls it, so it must stay exported.
func (f Finding) Where() string {
	var parts []string
	if f.Commit != "" {
		parts = append(parts, "commit "+f.Commit[:min(len(f.Commit), 12)])
	}
	switch {
	case f.Path != "" && f.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", f.Path, f.Line))
	case f.Path != "":
		parts = append(parts, f.Path)
	case f.Ref != "":
		parts = append(parts, f.Ref)
	}
	return strings.Join(parts, ", ")
}

// String is the finding as two lines that are safe for a terminal.
func (f Finding) String() string {
	return strings.TrimSpace(fmt.Sprintf("[%s] %s", f.Rule, text.Line(f.Where()))) + "\n    " + text.Line(f.Message)
}

// report gathers findings from concurrent checks.
type report struct {
	mu       sync.Mutex
	verdict  Verdict
	findings []Finding
	seed     maphash.Seed
	seen     map[uint64]bool // by hash, since there can be a million
	counts   map[string]int
}

func newReport() *report {
	return &report{verdict: Promoted, seed: maphash.MakeSeed(), seen: map[uint64]bool{}, counts: map[string]int{}}
}

func (r *report) add(f Finding) {
	f.Verdict = cmp.Or(f.Verdict, Discarded)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verdict != Discarded {
		r.verdict = f.Verdict
	}
	key := maphash.Comparable(r.seed, f)
	if r.seen[key] {
		return
	}
	r.seen[key] = true
	if r.counts[f.Rule]++; r.counts[f.Rule] <= maxFindingsPerRule {
		r.findings = append(r.findings, f)
	}
}

func (r *report) isFull(rule string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[rule] >= maxFindingsPerRule
}

// close returns the verdict and the sorted findings. Every finding passes through here, so this is where secrets are masked.
func (r *report) close(mask func(string) string) (Verdict, []Finding) {
	findings := r.findings
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.order, b.order), cmp.Compare(a.Ref, b.Ref),
			cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	for i, f := range findings {
		findings[i].Ref, findings[i].Path, findings[i].Message = mask(f.Ref), mask(f.Path), mask(f.Message)
	}
	for _, rule := range slices.Sorted(maps.Keys(r.counts)) {
		if more := r.counts[rule] - maxFindingsPerRule; more > 0 {
			like := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Rule == rule })]
			findings = append(findings, Finding{Rule: rule, Verdict: like.Verdict, Message: fmt.Sprintf("%d more findings of this rule are not listed.", more)})
		}
	}
	return r.verdict, findings
}

func commitName(id object.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
