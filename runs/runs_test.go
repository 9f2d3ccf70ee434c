package runs

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func FuzzAStepIsWellFormedOrRefused(f *testing.F) {
	for _, line := range []string{"--retries 2 build -- make --all", "build", "-- make", "a b -- c", "--timeout 1h go", "2h", "--help", "--timeout= go"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, verb := range Verbs() {
			r, err := parseStep(append([]string{verb.Name}, strings.Split(line, " ")...), time.ParseDuration)
			if err != nil && fault.KindOf(err) == fault.Internal {
				t.Errorf("%s %s: %v is no refusal", verb.Name, line, err)
			} else if err == nil && r.help == "" && (r.name == "" || (r.kind == StepCommand && len(r.command) == 0)) {
				t.Errorf("%s %s gives %+v", verb.Name, line, r)
			}
		}
	})
}

func TestARetryKeepsExactlyTheStepsThatLastSucceeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j, want := &journal{}, map[StepKey]int{}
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
			if r, known := j.step(key); !known || r.Step.ExitCode != exit || r.Step.StepKey != key {
				t.Fatalf("%v is %+v", key, r.Step)
			}
		}
		if len(j.steps) != len(want) {
			t.Fatalf("%d steps, not %d", len(j.steps), len(want))
		}
	})
}

func TestInputsAreReadAsPeopleWriteThem(t *testing.T) {
	got, err := hook{script: "#!/bin/sh\n#Inputs: ./go.mod, go.sum\n  # inputs : web/\necho inputs: no\n"}.inputs()
	if want := []string{"go.mod", "go.sum", "web"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q: %v", got, err)
	}
	for _, bad := range []string{"../x", "/etc/passwd", "*.lock", "."} {
		if _, err := (hook{script: "# inputs: " + bad}).inputs(); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestNewerRunsSortFirst(t *testing.T) {
	if older, newer := newID(time.Now()), newID(time.Now().Add(time.Millisecond)); newer >= older {
		t.Errorf("%s does not sort before %s", newer, older)
	}
}
