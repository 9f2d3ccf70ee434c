package api

import "github.com/bailey-forge/bailey/forge/internal/access"

// The operations on checks. A reporter needs no right to push, since the policy names it.
var (
	CheckLogsOp = Op[CheckLogs, CheckLog]{Name: "check logs", Needs: access.Read, Waits: true,
		Summary: "Print the whole output of one of a Place's checks"}
	CheckListOp = Op[InRepo, []CheckRequest]{Name: "check list", Needs: access.Read,
		Summary: "List the checks that wait for your report"}
	CheckReportOp = Op[CheckReport, CheckReported]{Name: "check report", Needs: access.Read,
		Summary: "Report how a check ended outside the forge",
		Details: "Only the check's reporter may do this, on a commit that `check list` shows, and never for their own work."}
)

// CheckLogs is the input of `check logs`.
type CheckLogs struct {
	InPlace
	Name   string `json:"name" arg:"NAME" help:"the check's name in the policy"`
	Follow bool   `json:"follow" flag:"follow" help:"go on until the check ends"`
	From   int    `json:"from" flag:"from" value:"BYTE" help:"leave out this much from the start"`
	Max    int    `json:"max" flag:"max" value:"BYTES" help:"without --follow, stop after this much"`
}

// CheckLog is a part of a check's output, masked.
type CheckLog struct {
	Place  string `json:"place"`
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"` // why it failed
	URL    string `json:"url,omitempty"`    // that its reporter gave
	Text   string `json:"text"`
	Next   int    `json:"next"` // the from of the part that follows
	Size   int    `json:"size"` // of all the output so far
	Done   bool   `json:"done"` // the check has ended, and nothing follows
}

// CheckRequest is a check that waits for its reporter.
type CheckRequest struct {
	Name   string   `json:"name"`
	Commit string   `json:"commit"`
	Ref    string   `json:"ref"`    // to fetch the commit from
	Places []string `json:"places"` // whose work it holds
	Target string   `json:"target"`
	Queued bool     `json:"queued"` // a promotion waits for it
}

// CheckReport is the input of `check report`.
type CheckReport struct {
	InRepo
	Commit  string `json:"commit" arg:"COMMIT" help:"the whole hash of the commit that was checked"`
	Name    string `json:"name" arg:"NAME" help:"the check's name in the policy"`
	State   string `json:"state" arg:"STATE" enum:"passed,failed" help:"how it ended"`
	URL     string `json:"url" flag:"url" value:"URL" help:"a page with the details"`
	Summary string `json:"summary" flag:"summary" value:"TEXT" words:"true" help:"shown as the check's output"`
}

// CheckReported is the output of `check report`.
type CheckReported struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	State  string `json:"state"`
}
