package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
)

// lastLook is how long a pass that is told to end may still read its files. A FIFO among git's objects makes that endless.
const lastLook = 10 * time.Second

// conclude records how a pass ended, given why. By now it has no process.
func (p *pass) conclude(passing context.Context, cause error) error {
	ctx := context.WithoutCancel(passing)
	if p.job != nil {
		_ = p.log.Flush() // a log that is full has already ended the pass
	}
	if errors.Is(cause, errInterrupted) {
		return nil
	}
	if nap, ok := errors.AsType[nap](cause); ok {
		return p.fallAsleep(ctx, nap)
	}
	state, outcome := p.outcomeOf(cause)
	var files *capture
	var err error
	if outcome.Limit == string(sandbox.LimitDisk) {
		p.remove(p.site.dir) // or the next run would start over the limit
	} else if p.site.Workspace != nil {
		looking, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(passing, func() { time.AfterFunc(lastLook, stop) })()
		if files, err = p.capture(looking); err == nil {
			defer files.objects.Close()
		} else if looking.Err() != nil {
			if cause = context.Cause(passing); errors.Is(cause, errInterrupted) {
				return nil
			}
			state, outcome = p.outcomeOf(cause)
		}
	}
	if state == Succeeded && err == nil {
		state, outcome, err = p.succeed(ctx, files, outcome)
	}
	if state == Succeeded && err != nil {
		state = Failed
		outcome.Reason, _ = p.explain(err)
	}
	return p.end(ctx, files, cause, state, outcome)
}

func (p *pass) outcomeOf(cause error) (State, Outcome) {
	outcome := Outcome{ExitCode: p.run.ExitCode}
	if p.result != nil {
		outcome.ExitCode = &p.result.ExitCode
	}
	switch {
	case errors.As(cause, new(cancellation)):
		return Cancelled, Outcome{Reason: cause.Error()}
	case cause != nil:
		reason, limit := p.explain(cause)
		outcome.Reason, outcome.Limit = reason, string(limit)
	case *outcome.ExitCode == 0:
		return Succeeded, outcome
	case p.result.Limit == sandbox.LimitTime: // of which this pass had only the rest
		outcome.Reason, outcome.Limit = p.withTrouble(sandbox.Limits{Time: p.run.Timeout}.Explain(sandbox.LimitTime)), string(sandbox.LimitTime)
	case p.result.Limit != "":
		outcome.Reason, outcome.Limit = p.result.Message, string(p.result.Limit)
	default:
		outcome.Reason = p.withTrouble(fmt.Sprintf("the command exited with status %d", p.result.ExitCode))
	}
	return Failed, outcome
}

// succeed delivers the result. files is nil if they are on record from before a crash.
func (p *pass) succeed(ctx context.Context, files *capture, outcome Outcome) (State, Outcome, error) {
	switch {
	case files == nil:
		if delivered, err := p.delivered(&outcome); delivered || err != nil {
			return Succeeded, outcome, err
		}
		p.a.mu.Lock()
		files = &capture{head: p.a.last.Head, objects: p.objects}
		files.Files = p.a.last.Files
		p.a.mu.Unlock()
	case len(files.oversized) > 0:
		return Succeeded, outcome, jailer.Refusal("the Jailer refused the result", files.Findings)
	case files.head == p.run.Base && files.Files == p.treeOf(p.run.Base):
		return Succeeded, outcome, nil
	case len(files.Findings) == 0:
		// With the exit on record, a crash from here on neither repeats the command nor delivers twice.
		_, err := p.record(ctx, KindState, files, func(r *Record, _ *refs.Quarantine) error {
			r.Run.ExitCode = outcome.ExitCode
			return nil
		})
		if files.recorded = err == nil; err != nil {
			return Succeeded, outcome, err
		}
	}
	state, err := p.deliver(ctx, files, &outcome)
	return state, outcome, err
}

// end writes the last record, with as much of the files as may be kept.
func (p *pass) end(ctx context.Context, files *capture, cause error, state State, outcome Outcome) error {
	fill := func(r *Record, _ *refs.Quarantine) error {
		if cancelled, ok := errors.AsType[cancellation](cause); ok {
			r.By = cancelled.by
		}
		r.Run.end(state, outcome)
		return nil
	}
	if files != nil && !files.recorded {
		if len(files.Findings) > 0 && outcome.Push == "" && outcome.ExitCode != nil && *outcome.ExitCode != 0 {
			outcome.Reason += "\n" + jailer.Refusal("and the Jailer refused some of its files", files.Findings).Error()
		}
		clean, err := p.cleanse(ctx, files)
		if err == nil {
			defer clean.objects.Close()
			if _, err = p.record(ctx, KindEnd, clean, fill); err == nil {
				return nil
			}
		}
		p.runner.config.Log.Warn("a run's last files are not on record", "repo", p.repo.Name, "run", p.run.ID, "error", jailer.Mask(err.Error()))
	}
	_, err := p.record(ctx, KindEnd, nil, fill)
	return err
}

// nap is why a pass ends when its run goes to sleep. A zero until is for ever.
type nap struct {
	until time.Time
	event string
}

func (nap) Error() string { return "the run sleeps" }

func (p *pass) fallAsleep(ctx context.Context, n nap) error {
	_, err := p.record(ctx, KindState, nil, func(r *Record, _ *refs.Quarantine) error {
		r.Run.State, r.Run.WakesAt, r.Run.WaitingFor = Sleeping, n.until, n.event
		if p.journal.event(n.event, n.until) != nil { // it came while the sandbox was ending
			r.Run.WakesAt, r.Run.WaitingFor = time.Now().UTC(), ""
		}
		return nil
	})
	return err
}
