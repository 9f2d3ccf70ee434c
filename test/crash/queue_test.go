package crash

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestAQueueThatIsKilledAtWorkLandsEachGoodPlaceOnce kills the forge amid checks and batches.
// Where each kill falls depends on the machine, and the outcome must not.
func TestAQueueThatIsKilledAtWorkLandsEachGoodPlaceOnce(t *testing.T) {
	t.Parallel()
	const count, first, second = 12, 2, 7 // those two fail together
	for seed := range uint64(proof.Pick(1, 20)) {
		f, random := rig.Start(t), rand.New(rand.NewPCG(seed, 1))
		check := fmt.Sprintf("test ! -e p%d -o ! -e p%d", first, second)
		clone := f.Seed("demo", rig.Files{".bailey/policy.yaml": fmt.Sprintf("promotion: {checks: [{name: pair, run: %q}]}\n", check)})
		var want []string
		for n := range count {
			name := fmt.Sprint("p", n)
			clone.Git("switch", "--create", name, "origin/main").OK()
			clone.Commit("Add "+name, rig.Files{name: "text\n"})
			if n != second {
				want = append(want, "Add "+name)
			}
		}
		clone.Git("push", "origin", "refs/heads/p*:refs/heads/p*").OK()

		for n := range count {
			// The later of the pair is refused at once if its check has failed already.
			if queued := f.Admin.Run("place", "promote", "demo", fmt.Sprint("p", n), "--no-wait", "--strategy", "squash"); n != second {
				queued.OK()
			}
			if random.IntN(3) == 0 || n == count-1 {
				f.Kill()
				f.Start()
			}
		}
		rig.Eventually(t, "the queue is empty", func() bool { return len(rig.JSON[[]api.QueueEntry](f.Admin, "queue", "list", "demo")) == 0 })

		clone.Git("fetch", "origin").OK()
		landed := strings.Split(strings.TrimSpace(clone.Git("log", "--reverse", "--format=%s", "origin/main").OK()), "\n")[1:]
		if !slices.Equal(landed, want) {
			t.Errorf("seed %d: the trunk has %q", seed, landed)
		}
		f.Check("demo")
		f.Stop()
	}
}
