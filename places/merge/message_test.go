package merge

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func FuzzAMessageKeepsItsLinesAndForgesNone(f *testing.F) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{
		"", "Prose.", "  indented", "BREAKING CHANGE: gone", "Fixes: 12", "Co-authored-by: A <a@example.com>", "---",
		"Bailey-Approved-By: admin", " bailey-head : 1", "Bai\x00ley-Task: 1",
	}))
	for seed := range 300 {
		f.Add(strings.Join(lines.Example(seed), "\n"))
	}
	f.Fuzz(func(t *testing.T, body string) {
		var m message
		m.add("Subject\n\n" + body)
		got := string(object.Commit{Message: m.String()}.Encode())
		if change.ForgeTrailer.MatchString(got) || endOfMessage.MatchString(got) {
			t.Errorf("%q gave %q", body, got)
		}
		for line := range strings.Lines(strings.ReplaceAll(body, "\x00", "")) {
			if !change.ForgeTrailer.MatchString(line) && !strings.Contains(strings.ToLower(got), strings.ToLower(strings.TrimSpace(line))) {
				t.Errorf("%q lost %q: %q", body, line, got)
			}
		}
	})
}
