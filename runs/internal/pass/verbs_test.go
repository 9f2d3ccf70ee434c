package pass

import (
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/runs/internal/journal"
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
			} else if err == nil && r.help == "" && (r.name == "" || (r.kind == journal.StepCommand && len(r.command) == 0)) {
				t.Errorf("%s %s gives %+v", verb.Name, line, r)
			}
		}
	})
}
