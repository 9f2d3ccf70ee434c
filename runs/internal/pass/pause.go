package pass

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// beginPause records a sleep or wait, with its deadline and the files as they are.
func (s *script) beginPause(ctx context.Context, step *journal.Step, length time.Duration) (journal.Record, error) {
	if step.Pending = step.Kind == journal.StepWait; length > 0 {
		step.Until = step.Started.Add(length)
	}
	files, findings, err := s.files.captureStep(ctx)
	if err != nil {
		return journal.Record{}, err
	}
	defer files.objects.Close()
	if len(findings) > 0 {
		return journal.Record{}, jailer.Refusal("the Jailer refused the files that the run would "+string(step.Kind)+" with", findings)
	}
	return s.files.recordStep(ctx, step, files, nil)
}

// pause returns the record of a sleep or wait that is over, and otherwise ends the pass.
func (s *script) pause(ctx context.Context, r journal.Record) (journal.Record, error) {
	step := *r.Step
	due := !step.Until.IsZero() && !time.Now().Before(step.Until)
	switch {
	case step.Kind == journal.StepSleep && !due:
		return r, asleep{until: step.Until}
	case !step.Pending:
		return r, nil
	}
	s.chain.Lock()
	event := s.chain.Replay.Event(step.Name, step.Until)
	s.advanced = true
	s.chain.Unlock()
	if event == nil && s.run.Protected {
		return r, fault.New(fault.Denied, "a protected run takes no event after its first, so it cannot wait for %q", step.Name).
			Hint("have another trigger do the waiting, and this one start from a tag or a protected branch")
	}
	if event == nil && !due {
		return r, asleep{until: step.Until, event: step.Name, question: strings.Join(step.Command, " ")}
	}
	out := s.newStepOutput(call{stdout: io.Discard, stderr: io.Discard})
	defer out.close()
	if step.Pending = false; event == nil {
		step.ExitCode = 1
		fmt.Fprintf(&out.stderr, "bailey: timed out waiting for the event %q\n", step.Name)
	} else if step.Event = event.Number; event.Data != "" {
		fmt.Fprintln(&out.stdout, strings.TrimSuffix(event.Data, "\n"))
	}
	// It replaces the pending record in a replay, so it has the same files.
	files := s.captureOf(r)
	defer files.objects.Close()
	return s.record(ctx, journal.KindStep, files, func(r *journal.Record, objects *refs.Quarantine) error {
		r.Step = &step
		if err := out.flush(); err != nil {
			return err
		}
		return out.store(objects, &step)
	})
}
