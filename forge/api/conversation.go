package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on what is said to a run, and by its model.
var (
	RunReplyOp = Op[RunReply, Reply]{Name: "run reply", Needs: access.Read, Waits: true,
		Summary: "Print the reply that a run's model is writing",
		Details: "A tail that could begin a secret is held back. To follow the reply, pass each answer's version as --after."}
	RunEventsOp = Op[RunEvents, []SentEvent]{Name: "run events", Needs: access.Read,
		Summary: "List the events that were sent to a run, with their data"}
)

// RunReply is the input of `run reply`.
type RunReply struct {
	InRun
	After string `json:"after" flag:"after" value:"VERSION" help:"wait up to 25 seconds for another version than this"`
}

// Reply is the latest reply of a run's model, as far as it has come, masked. It is empty unless the run is at work.
type Reply struct {
	Text    string      `json:"text"`
	Calls   []TurnEntry `json:"calls,omitempty"` // the tools that a harness is told to use, without their results
	Began   time.Time   `json:"began,omitzero"`
	Version string      `json:"version"`
}

// RunEvents is the input of `run events`.
type RunEvents struct {
	InRun
	Page
}

// SentEvent is an event that was sent to a run, or to the run that it is forked from.
type SentEvent struct {
	RunEvent
	Number  int    `json:"number"`
	Data    string `json:"data"`
	Trigger string `json:"trigger,omitempty"` // that sent it; Data is then an event of the repository, as JSON
	First   bool   `json:"first,omitempty"`   // the run was started with it
	Turn    string `json:"turn,omitempty"`    // the step in which an agent heard it
}
