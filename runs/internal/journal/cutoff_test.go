package journal

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAChainRemembersEachUnrecordedStepOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c Chain
		open := map[StepKey]bool{}
		for _, n := range rapid.SliceOf(rapid.IntRange(0, 2*maxCutOff-1)).Draw(t, "calls") {
			key := StepKey{Occurrence: n / 2}
			if n%2 == 0 {
				c.Begin(Step{StepKey: key})
				open[key] = true
			} else {
				c.forget(key)
				delete(open, key)
			}
		}
		if len(c.begun) != len(open) || slices.ContainsFunc(c.begun, func(s CutOffStep) bool { return !open[s.StepKey] }) {
			t.Fatalf("it remembers %v, not %v", c.begun, open)
		}
	})
}
