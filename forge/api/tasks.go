package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on tasks.
var (
	TaskOpenOp = Op[TaskOpen, Task]{Name: "task open", Needs: access.Write,
		Summary: "Ask for work to be done"}
	TaskListOp = Op[TaskList, []Task]{Name: "task list", Needs: access.Visit,
		Summary: "List tasks"}
	TaskShowOp = Op[InTask, TaskDetail]{Name: "task show", Needs: access.Read,
		Summary: "Show a task, with its comments, Places and runs"}
	TaskClaimOp = Op[TaskClaim, Task]{Name: "task claim", Needs: access.Write,
		Summary: "Take a task for a while, or renew your lease",
		Details: "Push your work with `git push -o task=ID`, and its promotion closes the task. A run's result needs no option."}
	TaskAssignOp = Op[TaskAssign, Task]{Name: "task assign", Needs: access.Write,
		Summary: "Give a task to someone, or free it"}
	TaskCommentOp = Op[TaskComment, Comment]{Name: "task comment", Needs: access.Write,
		Summary: "Comment on a task"}
	TaskCloseOp = Op[InTask, Task]{Name: "task close", Needs: access.Write,
		Summary: "Close a task"}
	TaskReopenOp = Op[InTask, Task]{Name: "task reopen", Needs: access.Write,
		Summary: "Open a closed task again"}
)

// Task is work that someone wants done.
type Task struct {
	ID     string `json:"id"`
	Repo   string `json:"repo"`
	Title  string `json:"title"`
	State  string `json:"state"` // open or closed
	Author string `json:"author"`
	// Assignee has been given the task, or holds a claim on it until LeaseUntil.
	Assignee   string    `json:"assignee"`
	LeaseUntil time.Time `json:"lease_until,omitzero"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
	ClosedBy   string    `json:"closed_by,omitempty"`
	Place      string    `json:"place,omitempty"`    // the ID of the Place whose promotion closed it
	Attempts   int       `json:"attempts,omitempty"` // that were asked for, if more than one
	// Activity is that of the run in an open task's Place, or of the most pressing one if it has several.
	Activity string `json:"activity,omitempty"`
}

// Attempt is one of several Places that do the same task.
type Attempt struct {
	Place Place `json:"place"`
	Size
	Run      string   `json:"run"` // its current or latest, which has this Activity
	Activity string   `json:"activity"`
	Usage    RunUsage `json:"usage"` // of all its runs
}

// TaskDetail is the output of `task show`.
type TaskDetail struct {
	Task
	Body     string    `json:"body"`
	Comments []Comment `json:"comments"` // oldest first
	Places   []Place   `json:"places"`   // the open ones that are linked to it, and the one that closed it
	Runs     []Run     `json:"runs"`     // in those Places and in its attempts, newest first, without their steps
	// Compared has its attempts, discarded ones too, if more than one was asked for.
	Compared []Attempt `json:"compared,omitempty"`
}

// TaskAttempts is the flag that has an agent do a task several times.
type TaskAttempts struct {
	Attempts int `json:"attempts" flag:"attempts" value:"N" positive:"true" help:"have the agent make this many attempts side by side; promoting one discards the rest"`
}

// InTask names a task.
type InTask struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"as task list shows it"`
}

// TaskOpen is the input of `task open`.
type TaskOpen struct {
	InRepo
	Title  string `json:"title" arg:"TITLE" words:"true" help:"what is wanted, in one line"`
	Body   string `json:"body" flag:"body" value:"TEXT" words:"true" help:"the details, in Markdown"`
	Assign string `json:"assign" flag:"assign" value:"AGENT" help:"give it to this agent or human"`
	TaskAttempts
}

// TaskList is the input of `task list`.
type TaskList struct {
	Repo     string `json:"repo" arg:"REPO" optional:"true" help:"the repository; without it, all that you can read"`
	State    string `json:"state" flag:"state" value:"STATE" default:"open" enum:"open,closed,all" help:"which tasks"`
	Assignee string `json:"assignee" flag:"assignee" value:"ACTOR" help:"only the open tasks that this actor has"`
	Page
}

// TaskClaim is the input of `task claim`.
type TaskClaim struct {
	InTask
	Lease Duration `json:"lease" flag:"lease" value:"DURATION" default:"1h" help:"how long it is yours, unless you claim it again"`
}

// TaskComment is the input of `task comment`.
type TaskComment struct {
	InTask
	Text string `json:"text" arg:"TEXT" words:"true" help:"Markdown"`
}

// TaskAssign is the input of `task assign`.
type TaskAssign struct {
	InTask
	Assignee string `json:"assignee" arg:"ACTOR" optional:"true" help:"who gets it; without one, it is free for anyone to claim"`
	TaskAttempts
}
