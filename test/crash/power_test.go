package crash

import (
	"maps"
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
			flushes, err := replay(events)
			if err != nil {
				t.Fatal(err)
			}
			checkEachSyncIsMissed(t, events, flushes)
		})
	}
}

func TestAForgeThatSkipsASyncIsCaught(t *testing.T) {
	t.Parallel()
	_, err := replay(trace(t, scenarios[0], "skip sync ./refs/bailey #1"))
	if err == nil || !strings.HasSuffix(err.Error(), "refs/bailey/ledger is not on the disk") {
		t.Errorf("the check gave %v", err)
	}
}

// checkFailpoints makes sure that [TestFailureAtEachStep] can reach each write, sync and rename.
func checkFailpoints(t *testing.T, events []event) {
	bare := map[string]bool{}
	for _, e := range events {
		if e.armed && !e.guarded && slices.Contains([]string{"write", "sync", "rename", "link"}, e.call) {
			bare[steer.Kind(e.call, e.path)] = true
		}
	}
	if len(bare) > 0 {
		t.Errorf("these have no failpoint: %q", slices.Sorted(maps.Keys(bare)))
	}
}

// checkEachSyncIsMissed takes each sync out of the trace in turn, and the check must then fail. It is excused
// only if the sync had nothing to save, or if it fails once the later syncs of the same file are gone too.
func checkEachSyncIsMissed(t *testing.T, events []event, flushes []flush) {
	failsWithout := func(gone ...flush) bool {
		rest := slices.Clone(events)
		for _, f := range gone {
			rest[f.event] = event{}
		}
		_, err := replay(rest)
		return err != nil
	}
	var needed, idle, repeated []string
	for i, f := range flushes {
		again := slices.DeleteFunc(slices.Clone(flushes[i:]), func(later flush) bool { return later.target != f.target })
		switch kind := steer.Kind("sync", events[f.event].path); {
		case !events[f.event].armed:
		case f.idle:
			idle = append(idle, kind)
		case failsWithout(f):
			needed = append(needed, kind)
		case failsWithout(again...):
			repeated = append(repeated, kind)
		default:
			t.Errorf("the check passes without the sync of %s", events[f.event].path)
		}
	}
	if t.Logf("the check fails without any one of %d syncs; idle: %q; repeated later: %q", len(needed), idle, repeated); len(needed) == 0 {
		t.Error("the trace shows no sync")
	}
}
