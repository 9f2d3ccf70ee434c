package triggers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

const (
	firstRetry = time.Second
	maxRetry   = time.Minute
)

// firings is the runs that each trigger has reached with each event.
type firings map[firing][]reachedRun

type firing struct{ trigger, event string }

type reachedRun struct{ id, place string }

// follow fires triggers until the Engine is closed, and then saves how far they got.
func (e *Engine) follow() {
	tail.Run(e.ctx, tail.Config{Repo: e.repo.Git, Step: e.step, Wake: e.wake, Failed: func(err error, failures int) time.Duration {
		retry := tail.Backoff(failures, firstRetry, maxRetry)
		e.repo.Log.Error("the triggers are behind", "retry", retry, "error", err)
		return retry
	}})
	if _, err := e.save(true); err != nil {
		e.repo.Log.Warn("the triggers will read some entries again", "error", err)
	}
}

// step fires for new entries and due schedules, and returns when it must next be called.
func (e *Engine) step(_ context.Context, at *refs.Snapshot) (next time.Time, err error) {
	if e.repo.Git.Writable() != nil { // events wait until a restored home has its entries back
		next = time.Now().Add(maxRetry)
	} else if err = e.catchUp(at); err == nil {
		next, err = e.tick()
	}
	postponed, saveErr := e.save(false) // also after a failure, for the entries before it
	err = errors.Join(err, saveErr)
	e.mu.Lock()
	e.failing = err != nil
	e.mu.Unlock()
	switch {
	case postponed && (next.IsZero() || time.Until(next) > saveDelay):
		next = time.Now().Add(saveDelay)
	case time.Until(next) > maxRetry: // a timer stands still while the machine sleeps, so look at the clock now and then
		next = time.Now().Add(maxRetry)
	}
	return next, err
}

// catchUp fires for the entries up to a snapshot. It first asks the ledger what has fired, since
// progress lags after a crash or a restore.
func (e *Engine) catchUp(at *refs.Snapshot) error {
	from := at.Seq()
	e.mu.Lock()
	for _, c := range e.enabled {
		from = min(from, c.Seq)
	}
	e.mu.Unlock()
	done, err := e.firedSince(from, at)
	if err != nil {
		return err
	}
	for entry, err := range e.ledger.After(from, at) {
		if err != nil {
			return err
		}
		if e.ctx.Err() != nil {
			return e.ctx.Err()
		}
		if err := e.dispatch(entry, done); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) firedSince(seq int, at *refs.Snapshot) (firings, error) {
	done := firings{}
	for entry, err := range e.repo.Git.EntriesAfter(seq, at) {
		if err != nil {
			return nil, err
		}
		for _, u := range entry.Updates {
			if entry.Kind != runs.KindStart && entry.Kind != journal.KindEvent || !strings.HasPrefix(u.Ref, runs.RefPrefix) {
				continue
			}
			r, err := runs.ReadRecord(e.repo.Git, u.New)
			if err != nil && !refs.IsDamage(err) { // or missing, since a purge has replaced it
				return nil, err
			}
			if r.Event != nil {
				key := firing{r.Event.Cause.Trigger, r.Event.Cause.Event}
				done[key] = append(done[key], reachedRun{r.Run.ID, r.Run.Place})
			}
		}
	}
	return done, nil
}

func (e *Engine) dispatch(entry refs.Entry, done firings) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	happened, err := e.repo.Feed.Of(entry)
	if err == nil && len(happened) > 0 {
		err = e.read()
	}
	if err != nil {
		return err
	}
	ready := e.armed()
	for _, event := range happened {
		if event.Kind == events.RunSucceeded && !e.repo.Git.Snapshot().Follows() {
			if err := e.finishReview(event.Run); err != nil {
				return err
			}
			e.clearScratch(event.Run)
		}
		if event.Kind == events.PlacePromoted || event.Kind == events.PlaceDiscarded {
			e.dropReviewsOf(event.PlaceID)
		}
		for _, a := range listeners(ready, event, entry.Trunk) {
			if entry.Seq <= a.Seq {
				continue
			}
			if err := e.noteRefusal(a, "event "+event.ID, e.fire(a, event, done[firing{a.Name, event.ID}])); err != nil {
				return err
			}
		}
	}
	for _, c := range e.enabled {
		c.Seq = max(c.Seq, entry.Seq)
		c.missed = c.missed || len(happened) > 0 && !slices.ContainsFunc(ready, func(a armed) bool { return a.Name == c.Name })
	}
	return nil
}
