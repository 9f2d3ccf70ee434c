package diff

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestALineIsTrackedOnlyToItsOwnText(t *testing.T) {
	lines := rapid.SliceOfN(rapid.StringMatching(`[a-h]?`), 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		taken := map[int]bool{}
		for i, to := range Track(before, after) {
			if to >= 0 && (taken[to] || before[i] != after[to]) {
				t.Fatalf("line %d went to %d", i, to)
			}
			taken[to] = true
		}
		if moved := Track(before, slices.Concat([]string{"new"}, before)); len(moved) != len(before) || slices.Contains(moved, -1) {
			t.Fatalf("a line above moved them to %v", moved)
		}
	})
}

func TestAMovedLineIsTrackedButNotKept(t *testing.T) {
	before, after := strings.Fields("moved twin a b c twin"), strings.Fields("a b c twin twin moved")
	if kept := Kept(before, after); kept[0] != -1 {
		t.Errorf("kept %v", kept)
	}
	tracked := Track(before, after)
	if tracked[0] != 5 || tracked[1] != -1 || tracked.Find(2, 3) != 0 || tracked.Find(0, 3) != -1 || tracked.Find(5, 2) != -1 {
		t.Errorf("tracked %v", tracked)
	}
}
