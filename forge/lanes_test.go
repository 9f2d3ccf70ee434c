package forge

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/ops"
)

func TestCallsThatWaitAreKnown(t *testing.T) {
	table, waits := ops.NewTable(), map[string]bool{}
	for _, name := range waitingCalls {
		if _, exists := table.Lookup(name); !exists && !strings.HasPrefix(name, "git-") {
			t.Errorf("there is no operation %q", name)
		}
		waits[name] = true
	}
	for _, op := range table.Ops() {
		for _, p := range op.Params {
			if (p.Key == "wait" || p.Key == "follow") && !waits[op.Name] {
				t.Errorf("%s --%s would keep its turn while it waits", op.Name, p.Key)
			}
		}
	}
}
