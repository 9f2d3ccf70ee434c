package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

// StepKind says what a step did.
type StepKind string

// The kinds of step.
const (
	StepCommand StepKind = "step"
	StepSleep   StepKind = "sleep"
	StepWait    StepKind = "wait"
	StepWrite   StepKind = "write" // an operation of the forge that changes something
	StepTurn    StepKind = "turn"  // a model's reply to a command with no harness, which has no files and is never replayed
)

// StepKey is how a pass knows a step again.
type StepKey struct {
	Kind       StepKind `json:"kind"`
	Name       string   `json:"name"`
	Occurrence int      `json:"occurrence"`       // from 1
	Within     string   `json:"within,omitempty"` // the step in which a write was made
}

func (k StepKey) String() string { return fmt.Sprintf("%s#%d", k.Name, k.Occurrence) }

// Step is a part of a run that is never executed again once it has a record.
type Step struct {
	StepKey
	Command  []string  `json:"command,omitempty"` // masked
	Digest   string    `json:"digest,omitempty"`  // of the command as it was given
	ExitCode int       `json:"exit_code"`
	Tries    int       `json:"tries,omitempty"`
	Started  time.Time `json:"started"`
	Stdout   object.ID `json:"stdout,omitzero"` // blobs, masked
	Stderr   object.ID `json:"stderr,omitzero"`
	Turn     *Turn     `json:"turn,omitempty"`

	Before    object.ID `json:"before,omitzero"` // the record or commit whose files it followed; zero for a write
	Changed   bool      `json:"changed,omitempty"`
	MovedHead bool      `json:"moved_head,omitempty"`
	Folders   []string  `json:"folders,omitempty"` // empty ones, which a tree cannot hold

	Git        object.ID `json:"git,omitzero"`         // the commit that stores a GitState, unless that is empty
	Conflicts  []string  `json:"conflicts,omitempty"`  // files that git could not merge, and that still have its markers
	LeftBranch object.ID `json:"left_branch,omitzero"` // where the Place's branch is, if HEAD has left it
	On         string    `json:"on,omitempty"`         // and the branch that HEAD is on instead
	// Version 1 has these in place of Git.
	Staged  []string  `json:"staged,omitempty"` // paths, or "." for all that differ from HEAD
	Merging object.ID `json:"merging,omitzero"` // a commit of the trunk

	Until   time.Time `json:"until,omitzero"`
	Pending bool      `json:"pending,omitempty"` // a wait that a later record answers
	Event   int       `json:"event,omitempty"`   // the number of the event that answered it
}

// Turn is what a step holds beside its files, if it is one reply of a harness's model with its tool calls.
type Turn struct {
	Number int `json:"number"` // from 1
	// Conversation is a blob of the lines that it added to the harness's session file, or with Whole of all its lines.
	Conversation object.ID      `json:"conversation,omitzero"`
	Whole        bool           `json:"whole,omitempty"`
	Size         int            `json:"size"` // of that file
	Transcript   object.ID      `json:"transcript"`
	Tokens       gateway.Tokens `json:"tokens"`
	Heard        []int          `json:"heard,omitempty"`    // the numbers of events
	Refusals     []string       `json:"refusals,omitempty"` // the Jailer's, which the conversation does not have yet
	Pause        *Pause         `json:"pause,omitempty"`
	Final        bool           `json:"final,omitempty"`
}

// Pause is a sleep or wait that follows a turn. A zero Until is no limit.
type Pause struct {
	Until    time.Time `json:"until,omitzero"`
	Event    string    `json:"event,omitempty"`
	Question string    `json:"question,omitempty"` // that the event answers
}

// Turns picks the steps that are turns.
func Turns(steps []Record) []Record {
	return slices.DeleteFunc(slices.Clone(steps), func(r Record) bool { return r.Step.Turn == nil })
}
