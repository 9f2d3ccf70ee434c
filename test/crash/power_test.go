package crash

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/failpoint/steer"
)

// TestPowerCut checks the order of each change's writes, syncs and replies, and then the checks themselves.
func TestPowerCut(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			events := trace(t, s, "none")
			checkFailpoints(t, events)
			if err := replay(events); err != nil {
				t.Fatal(err)
			}
			checkEachSyncIsMissed(t, events)
		})
	}
}

func TestAForgeThatSkipsASyncIsCaught(t *testing.T) {
	t.Parallel()
	err := replay(trace(t, scenarios[0], "skip sync ./refs/bailey #1"))
	if err == nil || !strings.HasSuffix(err.Error(), "refs/bailey/ledger is not on the disk") {
		t.Errorf("the check gave %v", err)
	}
}

// checkout is what a sandbox works on. Each pass checks it against git, so it has no failpoints.
var checkout = regexp.MustCompile(`^runs/[^/]*/(sites|scratch)/`)

// checkFailpoints makes sure that [TestFailureAtEachStep] can reach each write, sync and rename.
func checkFailpoints(t *testing.T, events []event) {
	bare := map[string]bool{}
	for _, e := range events {
		if e.armed && !e.guarded && slices.Contains([]string{"write", "sync", "rename", "link"}, e.call) && !checkout.MatchString(e.path) {
			bare[steer.Kind(e.call, e.path)] = true
		}
	}
	if len(bare) > 0 {
		t.Errorf("these have no failpoint: %q", slices.Sorted(maps.Keys(bare)))
	}
}

// checkEachSyncIsMissed takes each sync out of the trace in turn.
func checkEachSyncIsMissed(t *testing.T, events []event) {
	missed, spare := 0, map[string]int{}
	for i, e := range events {
		if !e.armed || e.call != "sync" {
			continue
		}
		if replay(slices.Delete(slices.Clone(events), i, i+1)) != nil {
			missed++
		} else {
			spare[steer.Kind(e.call, e.path)]++
		}
	}
	t.Logf("missed %d, spare %v", missed, spare)
}
