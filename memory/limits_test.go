package memory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/memory/internal/record"
)

func TestAnImportPastItsLimitWritesNothing(t *testing.T) {
	const limit, line = 200_000, `{"text": "a"}` + "\n"
	w := seeded(t)
	before := w.config.Repo.Snapshot().Get(record.Ref)
	_, err := w.Import(t.Context(), w.admin, "", "\n"+strings.Repeat(line, limit+1)) // a blank line is no episode
	if !strings.Contains(fmt.Sprint(err), "line 200002 is past the limit of 200000 episodes in one import\nhint: ") {
		t.Errorf("one more than the limit: %v", err)
	}
	if w.config.Repo.Snapshot().Get(record.Ref) != before {
		t.Error("some were written")
	}
	count := proof.Pick(1, limit)
	if ids := must(w.Import(t.Context(), w.admin, "", strings.Repeat(line, count))); len(ids) != count {
		t.Errorf("%d of %d were written", len(ids), count)
	}
}
