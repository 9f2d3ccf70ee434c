// Package runs executes commands in Places, durably, with git as the journal.
//
// A run is a chain of signed records under a hidden ref. Each record carries the run as it stands
// afterwards, and its tree is the run's files at that moment. The command is executed in passes: a
// pass starts it from the top, replays the steps that have a record, and goes on until the command
// exits or sleeps. So a crash, a wake, a retry and a fork are all just another pass.
//
// A [Runner] is what a forge's repositories share, and a [Book] is the runs of one of them.
package runs

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

const (
	// RefPrefix and a run's ID name its chain.
	RefPrefix = refs.Hidden + "runs/"
	// Only a run that has not finished has a ref here, so start-up reads no other.
	activePrefix  = refs.Hidden + "active-runs/"
	recordVersion = 1
)

// The trailers of a result's commits. There is a TrailerStep for each step that had a part in the commit.
const (
	TrailerRun   = "Bailey-Run"
	TrailerActor = "Bailey-Actor"
	TrailerStep  = "Bailey-Step"
)

// State is where a run is in its life.
type State string

// The states of a run.
const (
	Queued    State = "queued"
	Running   State = "running"
	Sleeping  State = "sleeping"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Finished reports whether nothing more happens without a retry.
func (s State) Finished() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Run is a sandboxed command in a Place.
type Run struct {
	ID        string        `json:"id"`
	Place     string        `json:"place"`
	PlaceID   string        `json:"place_id"`
	Actor     refs.Actor    `json:"actor"`
	StartedBy string        `json:"started_by"`
	Command   []string      `json:"command"`
	Timeout   time.Duration `json:"timeout"`
	Model     Model         `json:"model,omitzero"`
	Agent     Agent         `json:"agent,omitzero"`
	Base      object.ID     `json:"base"` // the Place's head when the run began
	ForkOf    string        `json:"fork_of,omitempty"`
	From      object.ID     `json:"from,omitzero"`     // the record whose files it starts with, if not Base's
	Depth     int           `json:"depth,omitempty"`   // of the latest Cause
	Scratch   bool          `json:"scratch,omitempty"` // its Place was made for it alone

	State      State     `json:"state"`
	Attempt    int       `json:"attempt"`
	Created    time.Time `json:"created"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	WakesAt    time.Time `json:"wakes_at,omitzero"`
	WaitingFor string    `json:"waiting_for,omitempty"`

	Steps  int            `json:"steps,omitempty"`  // of every kind and attempt
	Events int            `json:"events,omitempty"` // that were sent to it
	Logged int64          `json:"logged,omitempty"` // bytes of this attempt's log, up to this record
	Usage  Usage          `json:"usage"`
	Visits []egress.Visit `json:"visits,omitempty"`

	Outcome
}

// Usage is what a run has spent.
type Usage struct {
	Awake  time.Duration  `json:"awake"`           // in this attempt
	Tokens gateway.Tokens `json:"tokens,omitzero"` // in all attempts
}

// Outcome is how a run ended.
type Outcome struct {
	ExitCode *int      `json:"exit_code,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Limit    string    `json:"limit,omitempty"`
	Commit   object.ID `json:"commit,omitzero"`
	Push     string    `json:"push,omitempty"`
}

// StepKind says what a step did.
type StepKind string

// The kinds of step.
const (
	StepCommand StepKind = "step"
	StepSleep   StepKind = "sleep"
	StepWait    StepKind = "wait"
	StepWrite   StepKind = "write" // an operation of the forge that changes something
)

// StepKey is how a pass knows a step again.
type StepKey struct {
	Kind       StepKind `json:"kind"`
	Name       string   `json:"name"`
	Occurrence int      `json:"occurrence"`       // from 1
	Within     string   `json:"within,omitempty"` // the step in which a write was made
}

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
	Staged    []string  `json:"staged,omitempty"`  // paths, or "." for all that differ from HEAD

	Until   time.Time `json:"until,omitzero"`
	Pending bool      `json:"pending,omitempty"` // a wait that a later record answers
	Event   int       `json:"event,omitempty"`   // the number of the event that answered it
}

// Event is a message to a run.
type Event struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	Data   string `json:"data,omitempty"`
	Cause  Cause  `json:"cause,omitzero"`
}

// Cause says that a trigger sent an event. It is recorded with its effect, so a crash cannot part the two.
type Cause struct {
	Trigger string `json:"trigger"`
	Event   string `json:"event"` // the ID of the repository's event
	Depth   int    `json:"depth"` // how many firings in a row have led here
}

// The kinds of record, and of the ledger entries that carry them.
const (
	KindStart = "run-start"
	KindStep  = "run-step"
	KindEvent = "run-event"
	KindState = "run-state"
	KindRetry = "run-retry"
	KindEnd   = "run-end"
)

// Record is one link in a run's chain. A fork's chain continues that of the run that it came from.
type Record struct {
	ID    object.ID `json:"-"`
	Files object.ID `json:"-"` // its tree

	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	Origin   object.ID  `json:"origin,omitzero"` // the peer's record that it stands for
	Kind     string     `json:"kind"`
	Time     time.Time  `json:"time"`
	By       refs.Actor `json:"by"`
	Head     object.ID  `json:"head"`         // git's HEAD inside the run
	Log      object.ID  `json:"log,omitzero"` // a blob of what the run printed since the record before
	Step     *Step      `json:"step,omitempty"`
	Event    *Event     `json:"event,omitempty"`
	Run      Run        `json:"run"`
}

// ReadRecord reads one record. The tip of a run's ref gives the run as it stands.
func ReadRecord(src object.Source, id object.ID) (r Record, err error) {
	if err = refs.ReadRecord(src, id, recordVersion, &r); err == nil {
		r.ID = id
		r.Files, err = object.TreeOf(src, id)
	}
	return r, err
}

// Records lists a chain from tip backwards, into the runs that it was forked from.
func Records(src object.Source, tip object.ID) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for id := tip; !id.IsZero(); {
			r, err := ReadRecord(src, id)
			if !yield(r, err) || err != nil {
				return
			}
			id = r.Previous
		}
	}
}

// Added returns the records that one update of a ledger entry adds, oldest first, or none if its ref is no run's.
func Added(src object.Source, u refs.Update) (added []Record, err error) {
	id, isRun := strings.CutPrefix(u.Ref, RefPrefix)
	if !isRun {
		return nil, nil
	}
	for r, err := range Records(src, u.New) {
		if err != nil {
			return nil, err
		}
		if r.ID == u.Old || r.Run.ID != id {
			break
		}
		added = append(added, r)
	}
	slices.Reverse(added)
	return added, nil
}
