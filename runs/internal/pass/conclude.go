package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/result"
	"github.com/bailey-forge/bailey/sandbox"
)

// lastSnapshotTime is how long a pass that is told to end may still read its files. A FIFO among git's objects makes that endless.
const lastSnapshotTime = 10 * time.Second

// Conclude records how a pass ended, given why. By now it has no process.
// Trouble with the disk is no outcome: it is returned, and a later pass goes on from the latest record.
func (p *Pass) Conclude(passing context.Context, cause error) error {
	ctx := context.WithoutCancel(passing)
	if p.job != nil {
		defer func() { p.job.Close(p.files.discard) }()
		_ = p.log.Flush() // a log that is full has already ended the pass
	}
	if errors.Is(cause, ErrInterrupted) {
		return nil
	} else if disk.Trouble(cause) {
		return cause
	}
	if pause, ok := errors.AsType[asleep](cause); ok {
		if cause = p.fallAsleep(ctx, pause); !pastQuota(cause) {
			return cause
		}
	}
	state, outcome := p.outcomeOf(cause)
	var files *capture
	var err error
	if p.files.discard = outcome.Limit == string(sandbox.LimitDisk); p.files.opened && !p.files.discard { // or the next run would start over the limit
		looking, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(passing, func() { time.AfterFunc(lastSnapshotTime, stop) })()
		if files, err = p.files.capture(looking, true); err == nil {
			defer func() { files.objects.Close() }() // an undo may replace them
		} else if errors.Is(context.Cause(passing), ErrInterrupted) { // as when its worker is lost
			return nil
		} else if looking.Err() != nil {
			cause = context.Cause(passing)
			state, outcome = p.outcomeOf(cause)
		}
	}
	if state != journal.Succeeded {
		return p.end(ctx, files, cause, state, outcome)
	}
	var d result.Delivery
	if err == nil {
		d, err = p.deliver(ctx, files)
	}
	switch outcome.Push, outcome.Commit, outcome.Reason = d.Push, d.Commit, d.Reason; {
	case disk.Trouble(err):
		return err
	case err != nil:
		state = journal.Failed
		outcome.Reason, _ = p.explain(err)
	case d.Discarded:
		if state = journal.Failed; p.agent != nil {
			outcome.Reason.Hint = p.forkWith("Mend what the Jailer found in the run " + p.run.ID).Cause
		}
	}
	return p.end(ctx, files, cause, state, outcome)
}

func (p *Pass) outcomeOf(cause error) (journal.State, journal.Outcome) {
	outcome := journal.Outcome{ExitCode: p.run.ExitCode}
	if p.result != nil {
		outcome.ExitCode = &p.result.ExitCode
	}
	switch {
	case errors.As(cause, new(Cancellation)):
		return journal.Cancelled, journal.Outcome{Reason: fault.Store(cause)}
	case cause != nil:
		reason, limit := p.explain(cause)
		outcome.Reason, outcome.Limit = reason, string(limit)
	case *outcome.ExitCode == 0:
		return journal.Succeeded, outcome
	case p.result.Limit == sandbox.LimitTime: // of which this pass had only the rest
		outcome.Reason, outcome.Limit = p.withTrouble(sandbox.Limits{Time: p.run.Timeout}.Explain(sandbox.LimitTime)), string(sandbox.LimitTime)
	case p.result.Limit != "":
		outcome.Reason, outcome.Limit = fault.Plain(p.result.Message), string(p.result.Limit)
	default:
		outcome.Reason = p.withTrouble(fmt.Sprintf("the command exited with status %d", p.result.ExitCode))
	}
	return journal.Failed, outcome
}

// deliver gives the Place the run's work, once. files is nil if they are on record from before a crash.
func (p *Pass) deliver(ctx context.Context, files *capture) (d result.Delivery, err error) {
	if files != nil {
		if err := p.files.finish(ctx, files, p.mend); err != nil {
			return d, err
		}
	}
	switch {
	case p.run.Reviews:
		return d, nil
	case files == nil:
		if d, err = result.Delivered(p.env.Repo, p.run); d.Push != "" || err != nil {
			return d, err
		}
	case files.result == p.run.Base && files.Files == p.treeOf(p.run.Base):
		return d, nil
	case len(files.Findings) == 0:
		// With the exit on record, a crash from here on neither repeats the command nor delivers twice.
		files.Head = files.result
		_, err := p.record(ctx, journal.KindState, files, func(r *journal.Record, objects *refs.Quarantine) error {
			if r.Run.ExitCode = new(0); len(files.fromSetup) > 0 {
				r.Run.FromSetup = objects.Put(object.KindBlob, []byte(strings.Join(files.fromSetup, "\x00")))
			}
			return nil
		})
		if files.recorded = err == nil; err != nil {
			return d, err
		}
	}
	caller, err := p.env.Keyring.Run(ctx, p.run.Actor.Name, p.run.ID, p.run.Place)
	if err != nil {
		return d, err
	}
	p.chain.Lock()
	last := p.chain.Last
	work := result.Work{Run: p.run, Steps: p.chain.Replay.Steps, Objects: p.job.Objects, Head: last.Head, Files: last.Files, At: p.env.Git.Snapshot()}
	p.chain.Unlock()
	if files != nil {
		work.Objects, work.Head, work.Files, work.LeftOut = files.objects, files.result, files.Files, files.fromSetup
	} else if !last.Run.FromSetup.IsZero() {
		list, err := object.ReadAs(p.env.Git, last.Run.FromSetup, object.KindBlob)
		if work.LeftOut = clone.SplitPaths(list); err != nil {
			return d, err
		}
	}
	if work.Description, err = ClosingWords(p.env.Git, work.Steps); err != nil {
		return d, err
	}
	return result.Deliver(ctx, p.env.Repo, caller, work)
}

// ClosingWords is what a harness said last, which is its own account of its work. It is empty for any other command.
func ClosingWords(git *refs.Repo, steps []journal.Record) (string, error) {
	turns := journal.Turns(steps)
	if len(turns) == 0 || turns[len(turns)-1].Step.Kind == journal.StepTurn {
		return "", nil
	}
	entries, err := journal.ReadTranscript(git, turns[len(turns)-1].Step.Turn)
	if err != nil {
		return "", err
	}
	for _, e := range slices.Backward(entries) {
		if e.Kind == harness.Assistant {
			return strings.ToValidUTF8(jailer.Mask(e.Text), ""), nil
		}
	}
	return "", nil
}

// end writes the last record, with as much of the files as may be kept.
func (p *Pass) end(ctx context.Context, files *capture, cause error, state journal.State, outcome journal.Outcome) error {
	var question string
	if state == journal.Succeeded {
		question = p.lastQuestion(outcome)
	}
	fill := func(r *journal.Record, _ *refs.Quarantine) error { //nolint:unparam // record asks for this signature
		if cancelled, ok := errors.AsType[Cancellation](cause); ok {
			r.By = cancelled.By
		}
		if p.agent != nil && p.doing.Name != "" && state != journal.Succeeded { // a harness was in the middle of a turn
			p.chain.Begin(journal.Step{StepKey: p.doing, Started: p.chain.Last.Time})
		}
		journal.End(&r.Run, state, outcome)
		r.Run.Question = question
		return nil
	}
	if files != nil && !files.recorded {
		if len(files.Findings) > 0 && outcome.Push == "" && outcome.ExitCode != nil && *outcome.ExitCode != 0 {
			outcome.Reason = outcome.Reason.WithNote(fault.Store(jailer.Refusal("and the Jailer refused some of its files", files.Findings)))
		}
		err := p.files.undo(ctx, files)
		if err == nil {
			if _, err = p.record(ctx, journal.KindEnd, files, fill); err == nil {
				return nil
			}
		}
		p.env.Log.Warn("a run's last files are not on record", "repo", p.env.Name, "run", p.run.ID, "error", p.env.Jailer.Mask(err.Error()))
	}
	p.ending = func(ctx context.Context) error {
		_, err := p.record(ctx, journal.KindEnd, nil, fill)
		if pastQuota(err) && !p.withoutLog {
			outcome.Reason = outcome.Reason.WithNote(fault.Plain("the end of its log was not kept: " + fault.CauseOf(err)))
			p.chain.Lock()
			p.withoutLog = true
			p.chain.Unlock()
			_, err = p.record(ctx, journal.KindEnd, nil, fill)
		}
		return err
	}
	return p.End(ctx)
}

// EndPending reports whether the run is over, and the record of that could not be written.
func (p *Pass) EndPending() bool { return p.ending != nil }

// End tries to write that record, so that the command need not be executed again for it.
func (p *Pass) End(ctx context.Context) error {
	err := p.ending(context.WithoutCancel(ctx))
	if err == nil {
		p.ending = nil
	}
	return err
}

// pastQuota knows a refusal that waiting would not lift.
func pastQuota(err error) bool {
	return fault.KindOf(err) == fault.Limit
}

func (p *Pass) fallAsleep(ctx context.Context, n asleep) error {
	_, err := p.record(ctx, journal.KindState, nil, func(r *journal.Record, _ *refs.Quarantine) error {
		r.Run.State, r.Run.WakesAt, r.Run.WaitingFor, r.Run.Question = journal.Sleeping, n.until, n.event, n.question
		if n.outage {
			r.Run.Usage.OutageSleeps++
		}
		if p.chain.Replay.Event(n.event, n.until) != nil { // it came while the sandbox was ending
			r.Run.WakesAt, r.Run.WaitingFor, r.Run.Question = time.Now().UTC(), "", ""
		}
		return nil
	})
	return err
}
