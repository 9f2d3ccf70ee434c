package pass

import (
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

func TestATranscriptThatIsCutSaysSo(t *testing.T) {
	kept := maskEntries(slices.Repeat([]harness.Entry{{Kind: harness.Thinking, Text: "A thought."}}, maxEntries+10), jailer.Mask)
	if len(kept) != maxEntries || !strings.Contains(kept[0].Text, "first 11 entries") {
		t.Errorf("it has %d entries, from %+v", len(kept), kept[0])
	}
}
