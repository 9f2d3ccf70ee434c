package crash

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/failpoint/steer"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

var failures = []string{"crash", "full", "io"}

// hardest names the failures that even the quick form always tries.
var hardest = map[string][2]string{
	"release":        {"full", "rename ./refs/heads/setup #1"}, // the refs move, and the record of that cannot be written
	"take an outbox": {"io", "sync ./objects/* #1"},            // the home turns read-only, which says nothing about the work
}

func TestReleasesHaveNoFailpoints(t *testing.T) {
	t.Parallel()
	if binary, err := os.ReadFile(rig.Binary(t)); err != nil || bytes.Contains(binary, []byte(steer.Variable)) {
		t.Errorf("the plain build reads %s, or cannot be read: %v", steer.Variable, err)
	}
}

// TestFailureAtEachStep lists the steps that each scenario takes, then fails them.
func TestFailureAtEachStep(t *testing.T) {
	t.Parallel()
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			b := newRunner(t, s, func(*exec.Cmd) {})
			steps, _, _ := b.try(b.next(), "none")
			if plan, ok := hardest[s.name]; ok && !b.fail(plan[0], plan[1]) {
				t.Errorf("%q was not reached", plan)
			}
			failEach(t, i, steps, b.fail)
		})
	}
}

// failEach fails every step in every way in the long form, and a seeded two in the quick one.
// The first of each kind go first, so that a long run says the most soonest.
func failEach(t *testing.T, seed int, steps []string, fail func(failure, step string) (fired bool)) {
	slices.Sort(steps)
	rand.New(rand.NewPCG(1, uint64(seed))).Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	slices.SortStableFunc(steps, func(a, b string) int { return cmp.Compare(ordinal(a), ordinal(b)) })
	tried, fired := 0, 0
	for i, step := range steps[:proof.Pick(2, len(steps))] {
		for _, failure := range proof.Pick([]string{failures[i*(1+seed%2)%len(failures)]}, failures) {
			if tried++; fail(failure, step) {
				fired++
			}
		}
	}
	// The number of folders to make and sync depends on the hashes, so a few steps may not recur.
	if t.Logf("%d steps, %d of %d failures reached", len(steps), fired, tried); fired == 0 || fired*2 < tried {
		t.Error("too few failures were reached to prove anything")
	}
}

func ordinal(step string) int {
	n, _ := strconv.Atoi(step[strings.LastIndexByte(step, '#')+1:])
	return n
}

func (b *runner) fail(failure, step string) (fired bool) {
	c := b.next()
	b.Logf("%s: %s at %q", b.repo, failure, step)
	_, fired, acknowledged := b.try(c, failure+" "+step)
	// After a failed sync a repository may be read-only. After any other error it must carry on.
	if failure != "crash" && !strings.HasPrefix(step, "sync ") && !b.awaitsDisk() && (c.background || !acknowledged) && !c.present() {
		if acknowledged || !c.attempt() {
			b.Fatal("the change still fails, though the disk has recovered")
		}
		acknowledged = true
	}
	b.Kill()
	b.stored().Git("fsck", "--strict").OK()
	b.Start()
	switch present := c.present(); {
	case acknowledged && !present:
		b.Fatal("an acknowledged change was lost")
	case !present && (!c.attempt() || !c.present()):
		b.Fatal("the change cannot be made after the restart")
	}
	b.Check(b.repo, b.forges[1:]...)
	return fired
}
