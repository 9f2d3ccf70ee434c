package journal

import (
	"fmt"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/sandbox/egress"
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
	Title     string        `json:"title,omitempty"` // of its Place when it began, for its events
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

	// FiredBy is the ID of the Place whose event made a trigger start it, if it works in another. It may comment there.
	FiredBy string `json:"fired_by,omitempty"`
	// Ref is the branch or the tag whose push made a trigger start it, in a Place of its own at that commit.
	Ref string `json:"ref,omitempty"`
	// Protected means that it executes a trigger's script at Base, which maintainers have let in, and that nothing else reaches it.
	Protected bool `json:"protected,omitempty"`
	// Reviews means that commenting there is all that it may do.
	Reviews bool `json:"reviews,omitempty"`

	State      State     `json:"state"`
	Attempt    int       `json:"attempt"`
	Node       string    `json:"node,omitempty"` // of the cluster, on which its latest pass was
	Created    time.Time `json:"created"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	WakesAt    time.Time `json:"wakes_at,omitzero"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	// Question is what it asks of a person: while it waits for an [AnswerEvent], or as the last words of an agent that changed nothing.
	Question string `json:"question,omitempty"`

	Steps  int            `json:"steps,omitempty"`  // of every kind and attempt
	Events int            `json:"events,omitempty"` // that were sent to it
	Logged int64          `json:"logged,omitempty"` // bytes of this attempt's log, up to this record
	Images []places.Image `json:"images,omitempty"` // that this attempt runs in, and beside
	Usage  Usage          `json:"usage"`
	Visits []egress.Visit `json:"visits,omitempty"`

	Outcome
}

// Usage is what a run has spent.
type Usage struct {
	Awake  time.Duration  `json:"awake"`           // in this attempt
	Tokens gateway.Tokens `json:"tokens,omitzero"` // in all attempts
	// OutageSleeps counts how often it has slept for its model's provider, in this attempt and since its latest turn.
	OutageSleeps int `json:"outage_sleeps,omitempty"`
}

// Outcome is how a run ended.
type Outcome struct {
	ExitCode *int         `json:"exit_code,omitempty"`
	Reason   fault.Stored `json:"reason,omitzero"`
	Limit    string       `json:"limit,omitempty"`
	Commit   object.ID    `json:"commit,omitzero"`
	Push     string       `json:"push,omitempty"`
	// FromSetup is a blob of the paths to leave out of the command's commits, from its exit until they are delivered.
	FromSetup object.ID `json:"from_setup,omitzero"`

	CutOff []CutOffStep `json:"cut_off,omitempty"`
}

// Model is what a run may call through its gateway. The zero Model is none.
type Model struct {
	Name   string `json:"name"`             // OWNER:NAME
	ID     string `json:"id,omitempty"`     // the provider's name for one of its models
	Budget int    `json:"budget,omitempty"` // tokens, over all attempts
}

// Agent is the harness that a run has in place of a command. The zero Agent is none.
type Agent struct {
	Harness string `json:"harness"`
	Prompt  string `json:"prompt"`
	// Continues starts it from the latest conversation in its Place, if there is one.
	Continues bool `json:"continues,omitempty"`
	// After is how many turns came before the prompt, in a fork that was given a new one.
	After int `json:"after,omitempty"`
}

// End gives a run its last state.
func End(r *Run, state State, outcome Outcome) {
	r.State, r.Outcome, r.Ended, r.WakesAt, r.WaitingFor, r.Question = state, outcome, time.Now().UTC(), time.Time{}, "", ""
}

// NewID sorts before all earlier ones, so that the newest runs are the first refs.
func NewID(now time.Time) string {
	return fmt.Sprintf("%011x%.7s", 1<<44-1-now.UnixMilli(), refs.NewID())
}
