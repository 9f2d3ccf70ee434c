package api

import (
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// Push is a push and its verdict.
type Push struct {
	ID        string           `json:"id"`
	Verdict   string           `json:"verdict"`
	Actor     string           `json:"actor"`
	Time      time.Time        `json:"time"`
	Title     string           `json:"title,omitempty"`
	Updates   []refs.Update    `json:"updates"`
	Findings  []jailer.Finding `json:"findings"`
	DecidedBy string           `json:"decided_by,omitempty"`
	// Diff is the start of a held push's patch. Only `push show` has it, and only for maintainers.
	Diff string `json:"diff,omitempty"`
}

// InPush names a push.
type InPush struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"as push list shows it"`
}

// PushShow is the input of `push show`.
type PushShow struct {
	InPush
	Brief bool `json:"brief" flag:"brief" help:"leave out the diff"`
}

// PushList is the input of `push list`.
type PushList struct {
	InRepo
	Verdict string `json:"verdict" flag:"verdict" value:"VERDICT" enum:"promoted,held,discarded" help:"list only these"`
	Page
}
