package changes

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

func pairOf(before, after string) (*pair, []diff.Edit) {
	p := &pair{versions: &diff.Versions{Content: [2][]byte{[]byte(before), []byte(after)}}}
	p.From.ID, p.To.ID = object.Sum(object.KindBlob, []byte(before)), object.Sum(object.KindBlob, []byte(after))
	p.lines = p.versions.Lines()
	return p, diff.Lines(p.lines[0], p.lines[1])
}

// patch applies the lines of hunks as their numbers say.
func patch(t rapid.TB, before []string, hunks []api.Hunk) string {
	var after []string
	taken := 0
	for _, hunk := range hunks {
		for _, line := range hunk.Lines {
			if !line.NoNewline {
				line.Text += "\n"
			}
			for (line.Old > 0 && taken < line.Old-1) || len(after) < line.New-1 {
				after, taken = append(after, before[taken]), taken+1
			}
			if line.Old > 0 {
				if taken++; taken != line.Old || before[taken-1] != line.Text {
					t.Fatalf("%+v is not in the old file", line)
				}
			}
			if line.New > 0 {
				after = append(after, line.Text)
			}
		}
	}
	return strings.Join(append(after, before[taken:]...), "")
}

func TestHunksHoldTheWholeChange(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab\n\n")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		after := text.Draw(t, "after")
		p, edits := pairOf(text.Draw(t, "before"), after)
		e, err := p.excerpt(edits, rapid.IntRange(1, 4).Draw(t, "context"), 0)
		if got := patch(t, p.lines[0], e.hunks); err != nil || got != after {
			t.Fatalf("the hunks give %q: %v", got, err)
		}
	})
}

func TestALongChangeComesInPartsThatMissNothing(t *testing.T) {
	after := strings.Repeat("new\n", maxLinesShown+7)
	p, edits := pairOf(strings.Repeat("old\n", maxLinesShown), after)
	var hunks []api.Hunk
	for skip, more := 0, true; more; {
		e, err := p.excerpt(edits, 3, skip)
		if err != nil || e.lines > maxLinesShown {
			t.Fatalf("a part has %d lines: %v", e.lines, err)
		}
		hunks, skip, more = append(hunks, e.hunks...), e.next, e.next > 0
	}
	if len(hunks) != 3 || patch(t, p.lines[0], hunks) != after {
		t.Errorf("the %d parts do not add up", len(hunks))
	}
}
