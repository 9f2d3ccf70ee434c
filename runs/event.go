package runs

import (
	"cmp"
	"context"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
)

// Send queues an event, and wakes the run if it waits for one of that name.
func (b *Book) Send(ctx context.Context, by places.Caller, id, name, data string) (View, error) {
	return b.SendEvent(ctx, by, id, Event{Name: name, Data: data})
}

// SendEvent is [Book.Send] for an event that may have a Cause.
func (b *Book) SendEvent(ctx context.Context, by places.Caller, id string, e Event) (View, error) {
	if err := e.check(); err != nil {
		return View{}, err
	}
	a, err := b.lock(id)
	if err != nil {
		return View{}, err
	}
	defer a.mu.Unlock()
	r := a.next(KindEvent, by.Actor)
	if err := cmp.Or(a.deaf(), r.receive(e)); err != nil {
		return View{}, err
	}
	if err := a.append(ctx, by.Signer, nil, r, e.text()); err != nil {
		return View{}, err
	}
	a.advance()
	return a.view(), nil
}

func (e Event) check() error {
	if len(e.Data) > maxEventData || !utf8.ValidString(e.Data) {
		return fault.New(fault.Limit, "an event's data must be text, up to the limit of %d KiB", maxEventData>>10).Hint("push the data, and send where it is")
	}
	return checkName("an event", e.Name)
}

func (e Event) text() jailer.Text { return jailer.Text{What: "event's data", Value: e.Data} }

// receive numbers an event, and puts it into a record.
func (r *Record) receive(e Event) error {
	if r.Run.Events++; r.Run.Events > maxEvents {
		return fault.New(fault.Limit, "the run has been sent the limit of %d events", maxEvents).Hint("start a new run")
	}
	e.Number, r.Event, r.Run.Depth = r.Run.Events, &e, cmp.Or(e.Cause.Depth, r.Run.Depth)
	if r.Run.WaitingFor == e.Name {
		r.Run.WaitingFor, r.Run.WakesAt = "", time.Now().UTC()
	}
	return nil
}

// Lifetime ends when the runs are stopped, with the reason to give to whoever was waiting.
func (r *Runner) Lifetime() context.Context { return r.ctx }
