package dispatch

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/features"
)

func TestOperationsThatCanWaitSaySo(t *testing.T) {
	for _, op := range features.Table().Ops() {
		for _, p := range op.Params {
			followsRenames := op.Name == "code log"
			if (p.Key == "wait" || p.Key == "follow" && !followsRenames) && !op.Waits {
				t.Errorf("%s --%s would keep its turn while it waits", op.Name, p.Key)
			}
		}
	}
}
