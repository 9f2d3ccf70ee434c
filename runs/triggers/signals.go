package triggers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/internal/signals"
)

func (a armed) nextTick() time.Time {
	if a.schedule == nil {
		return time.Time{}
	}
	return a.schedule.Next(a.Ticked.UTC()) // a schedule without a zone takes that of its argument
}

// tick records one signal for each schedule that is due, however many ticks it missed, and says when the next is.
func (e *Engine) tick() (next time.Time, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.enabled) == 0 {
		return next, nil
	}
	if err := e.read(); err != nil {
		return next, err
	}
	for _, a := range e.armed() {
		if due := a.nextTick(); !due.IsZero() && !due.After(time.Now()) {
			if err := e.noteRefusal(a, "the tick of "+due.Format(time.RFC3339), e.recordTick(a, due)); err != nil {
				return next, err
			}
			a.Ticked = time.Now().UTC()
		}
		if due := a.nextTick(); !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next, nil
}

func (e *Engine) recordTick(a armed, due time.Time) error {
	for s, err := range signals.Of(e.repo.Git, a.Name) {
		if err != nil || s.Kind == events.Schedule && !s.Time.Before(due) { // just before a crash
			return err
		}
		if s.Time.Before(due) {
			break
		}
	}
	if a.Wake == "" {
		busy, err := e.repo.Runs.List(runs.Query{Unfinished: true, Takes: func(r runs.Run) bool { return r.StartedBy == a.Starter() }}, 1)
		if err != nil {
			return err
		}
		if len(busy) > 0 {
			return fault.New(fault.Conflict, "the trigger's run %s has not finished", busy[0].Run.ID).Hint("wait for it, or cancel it")
		}
	}
	_, err := e.signal(e.ctx, a, signals.Signal{Kind: events.Schedule})
	return err
}

// Receive records a webhook whose signature has been checked, and returns the number of its entry.
// delivery is its sender's ID for it.
func (e *Engine) Receive(ctx context.Context, name, delivery, body string) (seq int, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.read(); err != nil {
		return 0, err
	}
	for _, a := range e.armed() {
		if a.Name == name && slices.Contains(a.On, events.Webhook) {
			return e.signal(ctx, a, signals.Signal{Kind: events.Webhook, Delivery: fmt.Sprintf("%.16x", sha256.Sum256([]byte(delivery))), Body: body})
		}
	}
	return 0, fault.New(fault.Denied, "the trigger has changed since it was enabled").Hint("its agent's owner can run `trigger enable` again")
}

// signal looks at the last hour of a trigger's chain, for both the rate and replays.
func (e *Engine) signal(ctx context.Context, a armed, s signals.Signal) (seq int, err error) {
	s.Trigger, s.Time = a.Name, time.Now().UTC()
	count := 0
	for earlier, err := range signals.Of(e.repo.Git, a.Name) {
		if err != nil {
			return 0, err
		}
		if s.Time.Sub(earlier.Time) >= time.Hour {
			break
		}
		if s.Delivery != "" && s.Delivery == earlier.Delivery {
			return 0, fault.New(fault.Conflict, "a webhook with this ID has already been received").Hint("give each message a webhook-id of its own")
		}
		if count++; count >= a.PerHour {
			return 0, a.tooOften()
		}
	}
	return signals.Record(ctx, e.repo.Jailer, e.repo.Forge, a.actor(), s)
}
