package runs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestATimelineSaysHowEachStepEnded(t *testing.T) {
	at := func(minute int) time.Time { return time.Unix(0, 0).Add(time.Duration(minute) * time.Minute) }
	key := func(kind journal.StepKind, name string) StepKey {
		return StepKey{Kind: kind, Name: name, Occurrence: 1}
	}
	replay := &journal.Replay{}
	for _, step := range []journal.Step{
		{StepKey: key(StepCommand, "build"), Started: at(1)},
		{StepKey: key(StepCommand, "lint"), Started: at(3), ExitCode: 1},
		{StepKey: key(journal.StepWait, "answered"), Started: at(4), Event: 1},
		{StepKey: key(journal.StepWait, "late"), Started: at(5), ExitCode: 1},
		{StepKey: key(journal.StepSleep, "short"), Started: at(6), Until: at(7)},
		{StepKey: key(journal.StepSleep, "long"), Started: at(8), Until: at(60)},
		{StepKey: key(journal.StepWait, "open"), Started: at(9), Pending: true},
	} {
		replay.Steps = append(replay.Steps, Record{Step: &step})
	}
	expect := func(run Run, now time.Time, want string) {
		t.Helper()
		var got []string
		for _, m := range timelineOf(run, replay, now).Moments {
			got = append(got, fmt.Sprint(m.Step.Name, ":", m.State))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("a %s run has the timeline %v", run.State, got)
		}
	}
	expect(Run{State: Sleeping}, at(10), "build:succeeded lint:failed answered:succeeded late:timed-out short:succeeded long:waiting open:waiting")

	cancelled := Run{State: Cancelled, Ended: at(11)}
	cancelled.CutOff = []journal.CutOffStep{{StepKey: key(StepCommand, "killed"), Started: at(2)}, {StepKey: key(StepCommand, "last"), Started: at(10)}}
	expect(cancelled, at(100),
		"build:succeeded killed:cut-off lint:failed answered:succeeded late:timed-out short:succeeded long:cut-off open:cut-off last:cut-off")
}
