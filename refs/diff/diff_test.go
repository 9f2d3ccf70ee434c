package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// check applies the edits, and returns how many items they touch.
func check(t rapid.TB, from, to []string, edits []Edit) (touched int) {
	var rebuilt []string
	at := 0
	for i, e := range edits {
		if rebuilt = append(rebuilt, from[at:e.Old]...); len(rebuilt) != e.New || (i > 0 && e.Old == at) {
			t.Fatalf("edit %d of %v is out of step, or touches the one before", i, edits)
		}
		rebuilt, at = append(rebuilt, to[e.New:e.NewEnd]...), e.OldEnd
		touched += e.OldEnd - e.Old + e.NewEnd - e.New
	}
	if rebuilt = append(rebuilt, from[at:]...); !slices.Equal(rebuilt, to) {
		t.Fatalf("%v turns %q into %q, not %q", edits, from, rebuilt, to)
	}
	return touched
}

func longestCommon(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, x := range a {
		above := slices.Clone(row)
		for j, y := range b {
			if row[j+1] = max(row[j], above[j+1]); x == y {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func TestEditsAreRightAndShortest(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "\tb\n", "}\n", "\n", "c"}), 0, 40)
	rapid.Check(t, func(t *rapid.T) {
		from, to := lines.Draw(t, "from"), lines.Draw(t, "to")
		if got, want := check(t, from, to, Lines(from, to)), len(from)+len(to)-2*longestCommon(from, to); got != want {
			t.Fatalf("the edits touch %d lines, and %d would do", got, want)
		}
	})
}

func TestEditsAreRightPastTheSearchLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) (lines []string) {
		for range n {
			lines = append(lines, fmt.Sprintln(random.IntN(50)))
		}
		return lines
	}
	for _, sizes := range [][2]int{{20000, 20000}, {20000, 60}, {60, 20000}} {
		from, to := noise(sizes[0]), noise(sizes[1])
		check(t, from, to, Lines(from, to))
	}
}

func TestAnAddedFunctionIsShownWhole(t *testing.T) {
	function := func(name string) string { return "// Doc.\nfunc " + name + "() {\n\treturn\n}\n\n" }
	to := Split(function("a") + function("b") + function("c"))
	e := Lines(Split(function("a")+function("c")), to)[0]
	if got := strings.Join(to[e.New:e.NewEnd], ""); got != function("b") {
		t.Errorf("added:\n%s", got)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\nb\n\nc", "b\n\n\nc\n")
	f.Fuzz(func(t *testing.T, from, to string) { check(t, Split(from), Split(to), Lines(Split(from), Split(to))) })
}
