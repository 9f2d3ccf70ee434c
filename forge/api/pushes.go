package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// The operations on pushes.
var (
	PushListOp = Op[PushList, []Push]{Name: "push list", Needs: access.Read,
		Summary: "List pushes and their verdicts"}
	PushShowOp = Op[PushShow, Push]{Name: "push show", Needs: access.Read,
		Summary: "Show a push's findings and, to a maintainer, a held one's commits and diff"}
	PushDiffOp = Op[InPush, Patch]{Name: "push diff", Needs: access.Maintain,
		Summary: "Print the whole patch of a held push"}
	PushPromoteOp = Op[InPush, Push]{Name: "push promote", Needs: access.Maintain,
		Summary: "Let a held push in, whole",
		Details: "This moves the refs that were pushed. To land a Place on its target, use `place promote`."}
	PushDiscardOp = Op[PushDiscard, Push]{Name: "push discard", Needs: access.Maintain,
		Summary: "Throw a held push away"}
)

// Push is a push and its verdict.
type Push struct {
	ID        string           `json:"id"`
	Verdict   string           `json:"verdict"`
	Actor     string           `json:"actor"`
	Time      time.Time        `json:"time"`
	Title     string           `json:"title,omitempty"`
	Target    string           `json:"target,omitempty"` // that a held push asks for
	Updates   []refs.Update    `json:"updates"`
	Findings  []jailer.Finding `json:"findings"`
	DecidedBy string           `json:"decided_by,omitempty"`
	Reason    string           `json:"reason,omitempty"` // why it was discarded after it was held
	// Places are those that it opened, revised or would revise. Only `push show` has them.
	Places []PushPlace `json:"places,omitempty"`
	// Commits are the newest of a held push's CommitCount, and each that a finding names, parents first.
	// Only `push show` has them, and only for maintainers.
	Commits     []PushCommit `json:"commits,omitempty"`
	CommitCount int          `json:"commit_count,omitempty"`
	// Diff is the start of a held push's patch. Only `push show` has it, and only for maintainers.
	Diff string `json:"diff,omitempty"`
}

// IsOneCommit reports whether a held push is a new ref with a single commit, whose change is then the push's own.
func (p Push) IsOneCommit() bool {
	return p.CommitCount == 1 && len(p.Updates) == 1 && p.Updates[0].Old.IsZero()
}

// PushPlace is a Place that a push is for.
type PushPlace struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// PushCommit is a commit of a held push.
type PushCommit struct {
	Commit
	Flagged bool `json:"flagged"` // a finding names it
	// Diff is the start of a flagged commit's own patch, unless that is the whole push's.
	Diff string `json:"diff,omitempty"`
}

// PushDiscard is the input of `push discard`.
type PushDiscard struct {
	InPush
	Reason string `json:"reason" flag:"reason" value:"TEXT" words:"true" help:"why, which its pusher is told"`
}

// InPush names a push.
type InPush struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"as push list shows it"`
}

// PushShow is the input of `push show`.
type PushShow struct {
	InPush
	Brief bool `json:"brief" flag:"brief" help:"leave out the diffs"`
}

// PushList is the input of `push list`.
type PushList struct {
	InRepo
	Verdict string `json:"verdict" flag:"verdict" value:"VERDICT" enum:"promoted,held,discarded" help:"list only these"`
	Page
}
