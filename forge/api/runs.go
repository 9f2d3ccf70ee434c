package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on runs.
var (
	RunStartOp = Op[RunStart, AwaitedRun]{Name: "run start", Needs: access.Write, Waits: true,
		Summary: "Run a command in a Place, in a sandbox",
		Details: "When the command succeeds, its work goes to the Place as one push. Inside, `bailey step`, `sleep` and `wait` make it durable."}
	RunWaitOp = Op[InRun, AwaitedRun]{Name: "run wait", Needs: access.Read, Waits: true,
		Summary: "Wait for a run's end, and fail unless it succeeded"}
	RunSendOp = Op[RunSend, Run]{Name: "run send", Needs: access.Write,
		Summary: "Send a run an event, now or for a later wait"}
	RunCancelOp = Op[InRun, Run]{Name: "run cancel", Needs: access.Write, Waits: true,
		Summary: "End a run, and all its processes"}
	RunRetryOp = Op[RunRetry, AwaitedRun]{Name: "run retry", Needs: access.Write, Waits: true,
		Summary: "Try a run again, keeping the steps that succeeded"}
	RunForkOp = Op[RunFork, AwaitedRun]{Name: "run fork", Needs: access.Write, Waits: true,
		Summary: "Continue a run from one of its steps, in a new Place"}
	RunListOp = Op[RunList, []Run]{Name: "run list", Needs: access.Visit,
		Summary: "List runs, with what each is doing and has cost"}
	RunShowOp = Op[RunShow, Run]{Name: "run show", Needs: access.Read,
		Summary: "Show a run and its steps"}
	RunLogsOp = Op[RunLogs, RunLog]{Name: "run logs", Needs: access.Read, Waits: true,
		Summary: "Print a run's output"}
	RunOutputOp = Op[InStep, RunOutput]{Name: "run output", Needs: access.Read,
		Summary: "Print what one step printed"}
	RunDiffOp = Op[RunFiles, Patch]{Name: "run diff", Needs: access.Read,
		Summary: "Print a run's or a step's change as a patch, even if it failed"}
	RunFilesOp = Op[RunFiles, []RunChange]{Name: "run files", Needs: access.Read,
		Summary: "List the files that a run or a step changed"}
	RunFileOp = Op[RunFile, RunContent]{Name: "run file", Needs: access.Read,
		Summary: "Print a file as a run or a step left it"}
)

// Run is a sandboxed command in a Place.
type Run struct {
	ID        string   `json:"id"`
	Repo      string   `json:"repo"`
	Title     string   `json:"title"` // of its task, or else from its prompt or its Place
	Task      string   `json:"task,omitempty"`
	Place     string   `json:"place"`
	PlaceID   string   `json:"place_id"`
	Actor     string   `json:"actor"`
	StartedBy string   `json:"started_by"`
	Command   []string `json:"command"`
	State     string   `json:"state"`
	ExitCode  *int     `json:"exit_code"`      // null until the command has ended
	Reason    string   `json:"reason"`         // why it failed or waits for the cluster, or what became of its result
	Node      string   `json:"node,omitempty"` // of the cluster, on which it executes or last did
	Limit     string   `json:"limit,omitempty"`
	Base      string   `json:"base"`
	Commit    string   `json:"commit"` // its result; empty if it changed nothing
	Push      string   `json:"push"`
	Record    string   `json:"record"` // its latest record, whose tree is its files
	Attempt   int      `json:"attempt"`
	ForkOf    string   `json:"fork_of,omitempty"`
	Timeout   Duration `json:"timeout"`
	Model     string   `json:"model,omitempty"` // OWNER:NAME, and /MODEL_ID if it has one
	Budget    int      `json:"budget,omitempty"`
	Harness   string   `json:"harness,omitempty"`
	Prompt    string   `json:"prompt,omitempty"`

	// Activity is working, waiting, stalled, asking, failed, cancelled or done.
	Activity     string    `json:"activity"`
	LastActivity time.Time `json:"last_activity"`
	Question     string    `json:"question,omitempty"` // while it is asking; the event answer answers it
	Cost         float64   `json:"cost"`               // as in Usage

	Created    time.Time `json:"created"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	WakesAt    time.Time `json:"wakes_at,omitzero"`
	WaitingFor string    `json:"waiting_for,omitempty"` // an event
	Doing      string    `json:"doing,omitempty"`       // the step that is under way

	// Steps are those of `bailey step`. Timeline also has sleeps, waits, forge writes and steps that were cut off.
	// A list of runs has only the latest steps of each, and no timeline.
	Steps     []RunStep  `json:"steps"`
	Timeline  []RunStep  `json:"timeline,omitzero"`
	StepCount int        `json:"step_count"`
	Network   []RunVisit `json:"network"`
	Images    []Image    `json:"images,omitempty"`
	Usage     RunUsage   `json:"usage"`
	// UnreadEvents were sent to it, and no wait or turn has taken them. A list of runs leaves them out.
	UnreadEvents []RunEvent `json:"unread_events,omitempty"`
}

// RunEvent is an event that was sent to a run.
type RunEvent struct {
	Name  string    `json:"name"`
	Actor string    `json:"actor"`
	Time  time.Time `json:"time"`
}

// RunStep is one part of a run.
type RunStep struct {
	Kind       string    `json:"kind"` // step, sleep, wait or write
	Name       string    `json:"name"`
	State      string    `json:"state"` // succeeded, failed, waiting, timed-out or cut-off
	Occurrence int       `json:"occurrence"`
	Command    []string  `json:"command"`
	ExitCode   int       `json:"exit_code"` // -1 if it was cut off
	Commit     string    `json:"commit"`    // signed; its tree is the files after the step
	Changed    bool      `json:"changed"`
	Tries      int       `json:"tries,omitempty"`
	Pending    bool      `json:"pending,omitempty"` // a wait that can still be answered
	Started    time.Time `json:"started"`
	Ended      time.Time `json:"ended"`
	Until      time.Time `json:"until,omitzero"`
}

// Image is an image that a run or a check has used, under its name in the policy.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// RunVisit counts a run's requests to one host that were reached, refused or failed.
type RunVisit struct {
	Host    string `json:"host"`
	Outcome string `json:"outcome"`
	Count   int    `json:"count"`
}

// RunUsage is what a run has spent.
type RunUsage struct {
	Seconds float64 `json:"seconds"` // awake
	Tokens
}

// AwaitedRun is a run whose caller may have waited for its end.
type AwaitedRun struct {
	Run
	Waited bool `json:"-"`
}

// ExitStatus is 1 for a run that was waited for and did not succeed.
func (r AwaitedRun) ExitStatus() int {
	if r.Waited && r.State != "succeeded" {
		return 1
	}
	return 0
}

// InRun names a run.
type InRun struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"the run"`
}

// RunShow is the input of `run show`.
type RunShow struct {
	InRun
	Brief bool `json:"brief" flag:"brief" help:"leave out the steps"`
}

// RunWait is the switch of the commands that set a run going.
type RunWait struct {
	Wait bool `json:"wait" flag:"wait" help:"show its output until it ends, and fail unless it succeeds"`
}

// RunStart is the input of `run start`.
type RunStart struct {
	InRepo
	Place string `json:"place" arg:"PLACE" help:"where it works; a missing Place is made from the trunk"`
	RunWait
	As      string   `json:"as" flag:"as" value:"AGENT" help:"act as this agent of yours"`
	Timeout Duration `json:"timeout" flag:"timeout" value:"1h" help:"how long it may be awake"`
	RunModel
	RunHarness
	Command []string `json:"command" rest:"COMMAND" help:"the program and its arguments, unless it has a harness"`
}

// RunList is the input of `run list`.
type RunList struct {
	Repo  string `json:"repo" arg:"REPO" optional:"true" help:"the repository; without it, all that you can read"`
	Brief bool   `json:"brief" flag:"brief" help:"leave out the steps"`
	Place string `json:"place" flag:"place" value:"PLACE" help:"only the runs of this Place, by ID or as the newest of its name"`
	State string `json:"state" flag:"state" value:"STATE" default:"all" enum:"all,active,asking,queued,running,sleeping,succeeded,failed,cancelled" help:"which runs"`
	Page
}

// RunLogs is the input of `run logs`.
type RunLogs struct {
	InRun
	Follow  bool `json:"follow" flag:"follow" help:"go on until the run ends"`
	From    int  `json:"from" flag:"from" value:"BYTE" help:"leave out this much from the start"`
	Max     int  `json:"max" flag:"max" value:"BYTES" help:"stop after this much"`
	Attempt int  `json:"attempt" flag:"attempt" value:"N" help:"an attempt before the latest retry"`
}

// RunLog is a part of a run's output, masked.
type RunLog struct {
	Text string `json:"text"`
	Next int    `json:"next"` // the from of the part that follows
	Done bool   `json:"done"` // nothing follows, now or later
	// Reason is the run's, once the log is done.
	Reason string `json:"reason,omitempty"`
}

// RunRetry is the input of `run retry`.
type RunRetry struct {
	InRun
	RunWait
	Timeout Duration `json:"timeout" flag:"timeout" value:"1h" help:"a new limit on how long it may be awake"`
	Budget  int      `json:"budget" flag:"budget" value:"TOKENS" positive:"true" help:"a new limit on its tokens, which counts those already spent"`
}

// RunSend is the input of `run send`.
type RunSend struct {
	InRun
	Event string `json:"event" arg:"EVENT" help:"the name that the run waits for"`
	Data  string `json:"data" arg:"DATA" optional:"true" words:"true" help:"what its wait prints, or its agent is told"`
}

// RunFork is the input of `run fork`.
type RunFork struct {
	InRun
	Place string `json:"place" arg:"NEW_PLACE" help:"the Place to make"`
	After string `json:"after" flag:"after" value:"STEP" required:"true" help:"the last step to keep: NAME, NAME#OCCURRENCE or its commit"`
	RunWait
	As string `json:"as" flag:"as" value:"AGENT" help:"act as this agent of yours"`
	RunModel
	Prompt  string   `json:"prompt" flag:"prompt" value:"TEXT" words:"true" help:"what to tell a harness after that turn"`
	Command []string `json:"command" rest:"COMMAND" help:"another command, which starts from the step's files"`
}

// InStep names a step of a run.
type InStep struct {
	InRun
	Step string `json:"step" arg:"STEP" help:"NAME, NAME#OCCURRENCE or the step's commit"`
}

// RunOutput is what a step printed, masked.
type RunOutput struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

// RunFiles is the input of `run diff` and `run files`.
type RunFiles struct {
	InRun
	Step string `json:"step" flag:"step" value:"STEP" help:"of this step alone: NAME, NAME#OCCURRENCE or its commit"`
}

// RunChange is a file that a run or step added, modified or deleted.
type RunChange struct {
	Path   string `json:"path"`
	Change string `json:"change"`
}

// RunFile is the input of `run file`.
type RunFile struct {
	InRun
	Path string `json:"path" arg:"PATH" help:"the file"`
	Step string `json:"step" flag:"step" value:"STEP" help:"as this step left it"`
}

// RunContent is a file from a run's record.
type RunContent struct {
	Content string `json:"content"`
	Binary  bool   `json:"binary"`
}

// PlaceName lets the guard keep a run from opening Places beside its own.
func (in PlaceCreate) PlaceName() string { return in.Place }
