package checks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

const (
	maxOutputBytes = 64 << 10
	// checkGrace is what a Checker gets beyond a check's timeout, to set up its sandbox.
	checkGrace = time.Hour
)

// execution is one command in a sandbox. Tasks that want the same result share it.
type execution struct {
	log  string
	done chan struct{}
}

// runTask gives a task its result. It starts again if it loses its slot, or if an execution that it joined is stopped.
func (r *Runner) runTask(ctx context.Context, t *task) error {
	for ctx.Err() == nil {
		var ended bool
		var joined *execution
		r.update(func() {
			if t.result == nil {
				t.result = t.reuse(r.recent.find(t.id()))
			}
			if t.execution = nil; t.result == nil {
				t.execution = r.executions[t.id()]
			}
			ended, joined = t.result != nil, t.execution
		})
		switch {
		case ended:
			return nil
		case joined != nil:
			select {
			case <-joined.done:
			case <-ctx.Done():
			}
		default:
			if err := r.executeInSlot(ctx, t); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// executeInSlot may leave the task without a result. Tasks share only what already has a slot,
// so the queue never waits for the turn of someone behind it.
func (r *Runner) executeInSlot(ctx context.Context, t *task) error {
	a, held := t.attempt, ctx
	if r.config.Slots != nil && a.noImages == nil { // without its images, it will need no sandbox
		var owner string
		if len(a.Places) > 0 {
			owner = a.Places[0].Owner
		}
		slot, release, err := r.config.Slots.AcquireCheck(ctx, fmt.Sprint(t.id()), owner, a.Queued)
		if err != nil {
			return err
		}
		defer release()
		held = slot
	}
	var e *execution
	r.update(func() {
		if r.executions[t.id()] == nil && t.reuse(r.recent.find(t.id())) == nil {
			e = &execution{log: refs.NewID(), done: make(chan struct{})}
			r.executions[t.id()], t.execution = e, e
		}
	})
	if e == nil {
		return nil // another task got there during the wait
	}
	result, err := r.execute(held, t, e.log)
	if result.Outage {
		r.retryAfterOutage()
	}
	stopped := held.Err() != nil
	r.update(func() {
		if err == nil && !stopped {
			t.result = &result
			r.recent.add(t.id(), result)
		}
		t.execution = nil
		delete(r.executions, t.id())
		close(e.done)
	})
	if stopped {
		return nil
	}
	return err
}

// execute fails only on trouble with the disk, which is temporary. Any other failure of the sandbox gives a result
// that says that the check was not run, so that it cannot stall the queue.
func (r *Runner) execute(ctx context.Context, t *task, logID string) (places.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout+checkGrace, fmt.Errorf("no sandbox had finished it %v after its timeout", checkGrace))
	defer cancel()
	a, log := t.attempt, &logWriter{logs: r.logs, id: logID, wrote: r.announce}
	started, ended, err := time.Now(), Outcome{}, errors.New("this forge has no sandbox")
	if a.noImages != nil {
		err = a.noImages
	} else if r.config.Checker != nil {
		ended, err = r.config.Checker.Check(ctx, Request{Check: t.Check, At: a.At, Objects: a.Objects, Commit: a.Commit, Target: a.Target, Places: a.Places, Images: a.images, Log: log, LogID: logID})
	}
	if err = errors.Join(err, log.Close()); disk.Trouble(err) {
		return places.Result{}, err
	}
	if err != nil {
		ended = Outcome{ExitCode: -1, Stopped: causeOr(ctx, err).Error()}
	}
	return places.Result{
		Name: t.Name, Key: t.key, ExitCode: ended.ExitCode, Stopped: r.store.Jailer.Mask(ended.Stopped), NotRun: err != nil, Log: logID,
		Output:  text.Tail(r.store.Jailer.Mask(strings.ToValidUTF8(ended.Output, "\ufffd")), maxOutputBytes),
		Seconds: secondsSince(started), Time: time.Now().UTC(), Images: a.images, Outage: errors.Is(err, ErrOutage), NoSecrets: a.noSecrets,
	}, nil
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}
