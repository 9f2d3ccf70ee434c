package triggers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

const (
	progressVersion = 2
	// maxUnsaved is how many entries that fired nothing may have to be read again after a crash.
	maxUnsaved = 256
	// saveDelay keeps the note of a firing, which the ledger has already, from slowing the run that it woke.
	saveDelay = time.Second
)

// progress is how far a trigger has read the ledger, with its latest firing and failure.
type progress struct {
	Version int       `json:"version"`
	Seq     int       `json:"seq"`
	Ticked  time.Time `json:"ticked"`

	// Configured is the trigger itself, if `agent configure` made it and so no file has it.
	Configured *Trigger `json:"configured,omitempty"`

	Hour    time.Time `json:"hour,omitzero"` // when the hour that Firings counts began
	Firings int       `json:"firings,omitempty"`

	Fired     time.Time    `json:"fired,omitzero"`
	LastEvent string       `json:"last_event,omitempty"`
	LastRun   string       `json:"last_run,omitempty"`
	Faulted   time.Time    `json:"faulted,omitzero"`
	Fault     fault.Stored `json:"fault,omitzero"`
}

func (p progress) encode() string {
	p.Version = progressVersion   // it may have been read as an older one
	encoded, _ := json.Marshal(p) // it holds only strings, numbers and times
	return string(encoded)
}

// noteRefusal keeps a refusal for `trigger list`. It returns any other error, so that the event is tried again.
func (e *Engine) noteRefusal(a armed, what string, err error) error {
	temporary := fault.KindOf(err) == fault.Internal && !refs.IsDamage(err) // damage stays, and would hold up every later event
	if err == nil || temporary || errors.Is(err, refs.ErrStale) || e.ctx.Err() != nil {
		return err
	}
	shown := err
	if damage, ok := errors.AsType[*refs.Damage](err); ok {
		shown = damage.Shown()
	}
	a.Fault, a.Faulted = fault.Store(fmt.Errorf("%s: %w", what, shown)).Map(jailer.Mask), time.Now().UTC()
	e.repo.Log.Warn("a trigger did not fire", "trigger", a.Name, "error", a.Fault.String())
	return nil
}

// save stores each progress that has changed by more than a few entries, or with all set, at all.
func (e *Engine) save(all bool) (postponed bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.enabled {
		before := c.saved
		if !all && !c.missed && c.Seq-before.Seq < maxUnsaved {
			before.Seq = c.Seq
		}
		if before.encode() == c.encode() {
			continue
		}
		if before.Seq == c.Seq && before.Faulted.Equal(c.Faulted) && !all && time.Since(c.Fired) < saveDelay {
			postponed = true
			continue
		}
		if failed := e.repo.Save(context.WithoutCancel(e.ctx), c.Name, c.progress.encode()); failed == nil {
			c.saved, c.missed = c.progress, false
		} else {
			err = errors.Join(err, failed)
		}
	}
	return postponed, err
}
