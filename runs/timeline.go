package runs

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// StepState says how a step, sleep or wait stands.
type StepState string

// The states of a step.
const (
	StepSucceeded StepState = "succeeded" // also a wait that was answered, and a sleep that is over
	StepFailed    StepState = "failed"
	StepWaiting   StepState = "waiting"   // for an event, or for the end of a sleep
	StepTimedOut  StepState = "timed-out" // a wait that no event answered in time
	StepCutOff    StepState = "cut-off"   // it never came to its end
)

// Moment is one entry of a timeline. A step that was cut off has no record, so its ID and Time are zero.
type Moment struct {
	Record
	State StepState
}

// Timeline is what a run has done, and what it has been sent to no effect so far.
type Timeline struct {
	Moments []Moment // oldest first
	Unread  []Record // events that no wait or turn has taken, oldest first
}

// Timeline reads a run's latest records or, given 0, all of them.
func (h History) Timeline(v View, records int) (Timeline, error) {
	replay := &journal.Replay{}
	if v.Run.Steps > 0 || v.Run.Events > 0 {
		var err error
		if replay, err = journal.ReadReplay(h.repo.Git, v.ID, records); err != nil {
			return Timeline{}, err
		}
	}
	return timelineOf(v.Run, replay, time.Now()), nil
}

func timelineOf(run Run, replay *journal.Replay, now time.Time) Timeline {
	t := Timeline{Unread: replay.Events}
	for _, r := range replay.Steps {
		t.Moments = append(t.Moments, Moment{r, stateOf(*r.Step, run, now)})
	}
	for _, cut := range run.CutOff {
		at := slices.IndexFunc(t.Moments, func(m Moment) bool { return m.Step.Started.After(cut.Started) })
		if at < 0 {
			at = len(t.Moments)
		}
		step := &journal.Step{StepKey: cut.StepKey, Command: cut.Command, Started: cut.Started}
		t.Moments = slices.Insert(t.Moments, at, Moment{Record{Step: step}, StepCutOff})
	}
	return t
}

func stateOf(step journal.Step, run Run, now time.Time) StepState {
	if run.State.Finished() {
		now = run.Ended
	}
	unfinished := step.Pending || (step.Kind == journal.StepSleep && step.Until.After(now))
	switch {
	case unfinished && run.State.Finished():
		return StepCutOff
	case unfinished:
		return StepWaiting
	case step.ExitCode == 0:
		return StepSucceeded
	case step.Kind == journal.StepWait:
		return StepTimedOut
	}
	return StepFailed
}
