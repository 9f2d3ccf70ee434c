package journal

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	maxEventData = 64 << 10
	maxEvents    = 10_000
)

// AnswerEvent is the name of the event that answers a run's question.
const AnswerEvent = "answer"

// Event is a message to a run.
type Event struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	Data   string `json:"data,omitempty"`
	Cause  Cause  `json:"cause,omitzero"`
	Once   string `json:"once,omitempty"` // the ID of the write, if a run sent it
}

// Cause says that a trigger sent an event. It is recorded with its effect, so a crash cannot part the two.
type Cause struct {
	Trigger string `json:"trigger"`
	Event   string `json:"event"` // the ID of the repository's event
	Depth   int    `json:"depth"` // how many firings in a row have led here
}

// Receive checks an event, numbers it, and puts it into a record.
func Receive(r *Record, e Event) error {
	if len(e.Data) > maxEventData || !utf8.ValidString(e.Data) {
		return fault.New(fault.Limit, "an event's data must be text, up to the limit of %d KiB", maxEventData>>10).Hint("push the data, and send where it is")
	}
	if err := CheckName("an event", e.Name); err != nil {
		return err
	}
	if r.Run.Events++; r.Run.Events > maxEvents {
		return fault.New(fault.Limit, "the run has been sent the limit of %d events", maxEvents).Hint("start a new run")
	}
	e.Number, r.Event, r.Run.Depth = r.Run.Events, &e, cmp.Or(e.Cause.Depth, r.Run.Depth)
	if r.Run.WaitingFor == e.Name {
		r.Run.WaitingFor, r.Run.Question, r.Run.WakesAt = "", "", time.Now().UTC()
	}
	return nil
}
