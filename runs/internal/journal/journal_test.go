package journal

import (
	"maps"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestARetryKeepsExactlyTheStepsThatLastSucceeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j, want := &Replay{}, map[StepKey]int{}
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 8)).Draw(t, "records") {
			if n < 8 {
				step := &Step{StepKey: StepKey{Occurrence: n / 2}, ExitCode: n % 2}
				j.add(Record{Kind: KindStep, Step: step})
				want[step.StepKey] = step.ExitCode
				continue
			}
			j.add(Record{Kind: KindRetry})
			maps.DeleteFunc(want, func(_ StepKey, exit int) bool { return exit != 0 })
		}
		for key, exit := range want {
			if r, known := j.Step(key); !known || r.Step.ExitCode != exit || r.Step.StepKey != key {
				t.Fatalf("%v is %+v", key, r.Step)
			}
		}
		if len(j.Steps) != len(want) {
			t.Fatalf("%d steps, not %d", len(j.Steps), len(want))
		}
	})
}

func TestNewerRunsSortFirst(t *testing.T) {
	if older, newer := NewID(time.Now()), NewID(time.Now().Add(time.Millisecond)); newer >= older {
		t.Errorf("%s does not sort before %s", newer, older)
	}
}
