package places_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// recordingChecker asks fails about the names at the top of each tree, and remembers its answers.
type recordingChecker struct {
	fails func(has func(name string) bool) bool
	gate  chan struct{} // holds up every check until it is closed
	// holdsFailures makes a check that fails last until it is cancelled.
	holdsFailures bool

	mu             sync.Mutex
	passed, failed map[object.ID]bool // by tree
}

func (c *recordingChecker) Check(ctx context.Context, r checks.Request) (checks.Outcome, error) {
	select {
	case <-c.gate:
	case <-ctx.Done():
		return checks.Outcome{}, ctx.Err()
	}
	tree, err := object.TreeOf(r.Objects, r.Commit)
	if err != nil {
		return checks.Outcome{}, err
	}
	if c.passes(r.Objects, tree) {
		return checks.Outcome{}, nil
	}
	if c.holdsFailures {
		<-ctx.Done()
	}
	return checks.Outcome{ExitCode: 1}, ctx.Err()
}

func (c *recordingChecker) passes(objects object.Source, tree object.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fails := c.fails(func(name string) bool {
		node, _ := object.Lookup(objects, tree, name)
		return node.Exists()
	})
	c.passed[tree], c.failed[tree] = c.passed[tree] || !fails, c.failed[tree] || fails
	return !fails
}

func (c *recordingChecker) saw(tree object.ID) (passed, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.passed[tree], c.failed[tree]
}

func gatedFixture(t *testing.T, trunk files, fails func(has func(string) bool) bool) (*fixture, *recordingChecker) {
	t.Parallel()
	checker := &recordingChecker{fails: fails, gate: make(chan struct{}), passed: map[object.ID]bool{}, failed: map[object.ID]bool{}}
	all := files{policy.Path: checkedPolicy}
	maps.Copy(all, trunk)
	return newFixture(t, all, checker), checker
}

func (f *fixture) enqueue(names ...string) {
	for _, name := range names {
		f.must(f.promote(name, places.Promotion{NoWait: true}))
	}
}

// landings lists the ledger's promotions, oldest first, each as its move of the trunk and the names of its Places.
func (f *fixture) landings() (moves []refs.Update, names []string) {
	for entry, err := range f.Repo.EntriesAfter(0, f.Repo.Snapshot()) {
		f.must(err)
		if entry.Kind != places.KindPromote {
			continue
		}
		var landed []string
		for _, u := range entry.Updates {
			if name, ok := strings.CutPrefix(u.Ref, refs.Heads); name == "main" {
				moves = slices.Insert(moves, 0, u)
			} else if ok {
				landed = append(landed, name)
			}
		}
		names = slices.Insert(names, 0, strings.Join(landed, " "))
	}
	return moves, names
}

func (f *fixture) treeOf(commit object.ID) object.ID {
	tree, err := object.TreeOf(f.Repo, commit)
	f.must(err)
	return tree
}

func (f *fixture) untilChecking(count int) {
	for {
		entries, err := f.queue.Entries()
		f.must(err)
		if len(slices.DeleteFunc(entries, func(e queue.Entry) bool { return e.State != queue.Checking })) == count {
			return
		}
		time.Sleep(time.Millisecond) // no ledger entry says that a check has begun
	}
}

func TestABatchLandsInOneTransactionWithACommitForEachPlace(t *testing.T) {
	f, checker := gatedFixture(t, nil, func(has func(string) bool) bool { return has("a") != has("c") })
	checker.holdsFailures = true // so only the whole batch has a result
	for _, name := range []string{"a", "b", "c"} {
		f.propose(name)
	}
	f.enqueue("a", "b", "c")
	f.untilChecking(3)
	close(checker.gate)
	f.until("c", isSettled)
	if _, names := f.landings(); !slices.Equal(names, []string{"a b c"}) {
		t.Fatalf("the landings are %q", names)
	}
	for tip, name := f.trunk(), 'c'; name >= 'a'; name-- {
		commit, err := object.ReadCommit(f.Repo, tip)
		f.must(err)
		if p := f.place(string(name)); p.Commit != tip || commit.Parents[1] != p.Head {
			t.Fatalf("%s landed as %s, not as %s", p.Name, p.Commit, tip)
		}
		tip = commit.Parents[0]
	}
}

func TestABatchSkipsNoGuard(t *testing.T) {
	f, checker := gatedFixture(t, nil, func(func(string) bool) bool { return false })
	for _, name := range []string{"a", "opposed", "c"} {
		f.propose(name)
	}
	f.push("agent-1", "rival", f.trunk(), files{"a": "other\n"})
	f.enqueue("a", "opposed", "rival", "c")
	f.untilChecking(3)
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "opposed", review.Verdict{Text: "No."})
	f.must(err)
	close(checker.gate)
	for name, want := range map[string]string{"opposed": "has requested changes", "rival": "conflicts with main"} {
		if p := f.until(name, isSettled); !strings.Contains(p.LeftQueue.String(), want) || !strings.Contains(p.LeftQueue.String(), places.AheadPrefix+"a") {
			t.Errorf("%s is %s: %s", name, p.State, p.LeftQueue)
		}
	}
	if p := f.until("c", isSettled); p.State != places.Promoted || f.filesOf(f.Repo, f.trunk())["opposed"] != "" {
		t.Errorf("c is %s, and the trunk has %v", p.State, f.filesOf(f.Repo, f.trunk()))
	}
}

func TestAConflictWithAnEntryThatLeavesCostsNothing(t *testing.T) {
	f, checker := gatedFixture(t, nil, func(has func(string) bool) bool { return has("bad") })
	f.push("agent-1", "bad", f.trunk(), files{"bad": "text\n", "shared": "one\n"})
	f.push("agent-1", "good", f.trunk(), files{"shared": "two\n"})
	f.enqueue("bad", "good")
	close(checker.gate)
	if p := f.until("good", isSettled); p.State != places.Promoted {
		t.Fatalf("it left: %s", p.LeftQueue)
	}
}

func TestAChangeOfThePolicyEndsItsBatch(t *testing.T) {
	f, checker := gatedFixture(t, nil, func(func(string) bool) bool { return false })
	f.push("admin", "stricter", f.trunk(), files{policy.Path: "promotion: {approvals: 1, checks: [{name: test, run: test}]}\n"})
	f.propose("late")
	f.enqueue("stricter", "late")
	close(checker.gate)
	if p := f.until("late", isSettled); !strings.Contains(p.LeftQueue.String(), "needs 1 more approval") {
		t.Fatalf("it is %s: %s", p.State, p.LeftQueue)
	}
}

func TestABrokenTargetBlamesNoEntryAndCanBeMended(t *testing.T) {
	f, checker := gatedFixture(t, files{"fault": "text\n"}, func(has func(string) bool) bool { return has("fault") || has("bad") })
	close(checker.gate)
	for _, name := range []string{"good", "bad"} {
		f.propose(name)
		f.until(name, isChecked)
		f.refused(f.promote(name, places.Promotion{}), "main itself is broken")
	}
	f.restart()
	entries, err := f.queue.Entries()
	f.must(err)
	if blockers := f.detail("good").Blockers; len(entries) != 2 || entries[0].State != queue.Blocked || len(blockers) != 1 || !strings.Contains(blockers[0].Cause, "main itself") {
		t.Fatalf("the queue is %+v, and the blockers are %q", entries, blockers)
	}
	f.push("agent-1", "mend", f.trunk(), files{"fault": ""})
	f.must(f.promote("mend", places.Promotion{}))
	if good, bad := f.until("good", isSettled), f.until("bad", isSettled); good.State != places.Promoted || !strings.Contains(bad.LeftQueue.String(), "merge of bad into main") {
		t.Fatalf("good is %s, and bad left with %q", good.State, bad.LeftQueue)
	}
}

func TestEachTargetHasItsOwnQueue(t *testing.T) {
	f, checker := checkedFixture(t)
	f.push("admin", "main", f.trunk(), files{policy.Path: checkedPolicy + "protected: [release]\n"})
	release := f.push("admin", "release", f.trunk(), files{"version": "1\n"})
	f.propose("slow")
	f.enqueue("slow")
	f.push("agent-1", "fix", release, files{"fix": "text\n"})
	_, err := f.Retarget(f.ctx, f.as("agent-1"), "fix", "release")
	f.must(err)
	f.must(f.promote("fix", places.Promotion{}))
	if tip := f.Repo.Snapshot().Get(refs.Heads + "release"); tip != f.place("fix").Commit || f.detail("slow").Position != 1 {
		t.Fatalf("the release is at %s, and the other Place is %+v", tip, f.place("slow"))
	}
	close(checker.proceed)
}

func TestTwoPlacesOfOneTaskBothLand(t *testing.T) {
	f, checker := gatedFixture(t, nil, func(func(string) bool) bool { return false })
	task, err := f.Tasks.Open(f.ctx, f.as("admin"), tasks.Draft{Title: "Work"})
	f.must(err)
	for _, name := range []string{"a", "b"} {
		_, err = f.Create(f.ctx, f.as("agent-1"), places.CreateOptions{Name: name, Task: task.ID})
		f.must(err)
		f.propose(name)
	}
	f.propose("c")
	f.enqueue("a", "b", "c")
	f.untilChecking(2)
	close(checker.gate)
	for _, name := range []string{"a", "b", "c"} {
		if p := f.until(name, isSettled); p.State != places.Promoted {
			t.Errorf("%s left: %s", name, p.LeftQueue)
		}
	}
}

func TestAStackLeavesTheQueueWithItsBottom(t *testing.T) {
	f, _ := gatedFixture(t, nil, nil)
	f.propose("bottom")
	f.push("agent-1", "top", f.place("bottom").Head, files{"top": "text\n"})
	_, err := f.Retarget(f.ctx, f.as("agent-1"), "top", "bottom")
	f.must(err)
	f.enqueue("top")
	if position := f.detail("top").Position; position != 2 {
		t.Fatalf("the top is number %d", position)
	}
	_, err = f.queue.Remove(f.ctx, f.as("admin"), "bottom")
	f.must(err)
	if top := f.until("top", isSettled); !strings.Contains(top.LeftQueue.String(), "it builds on bottom, which has left the queue") {
		t.Fatalf("the top is %s: %s", top.State, top.LeftQueue)
	}
}

func TestAnUnattendedPlaceJoinsTheSameQueue(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("slow")
	f.enqueue("slow")
	f.push("agent-1", "guide", f.trunk(), files{"docs/guide.md": "text\n"})
	if p := f.until("guide", func(p places.Place) bool { return p.Queued != nil || p.State != places.Open }); p.Queued == nil || !p.Queued.Unattended {
		t.Fatalf("it is %+v", p)
	}
	close(checker.proceed)
	if p := f.until("guide", isSettled); !p.Unattended || f.place("slow").Unattended || f.place("slow").ClosedBy != "admin" {
		t.Fatalf("it ended as %+v", p)
	}
}

// TestSimulatedQueue drives the real queue with Places that fail alone, in pairs, by chance and by conflicts, some in stacks,
// and stops it at random points, which loses all that it holds in memory.
func TestSimulatedQueue(t *testing.T) {
	t.Parallel()
	for seed := range uint64(proof.Pick(4, 100)) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { simulateQueue(t, seed) })
	}
}

func simulateQueue(t *testing.T, seed uint64) {
	const count = 18
	random, chance := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	flaky := seed%2 == 1
	name := func(n int) string { return fmt.Sprint("p", n) }
	// p0 and p14 fail alone, p1 with p2, p3 with p4, and p7 with p17. p5 conflicts with p6.
	beneath := map[int]int{11: 10, 12: 11, 14: 13, 15: 14, 17: 16}
	breaks := func(has func(string) bool) bool {
		return has("p0") || has("p14") || (has("p1") && has("p2")) || (has("p3") && has("p4")) || (has("p7") && has("p17"))
	}
	f, checker := gatedFixture(t, nil, func(has func(string) bool) bool { return breaks(has) || (flaky && chance.IntN(6) == 0) })
	for n := range count {
		changed := files{name(n): "text\n"}
		if n == 5 || n == 6 {
			changed["shared"] = name(n) + "\n"
		}
		target := "main"
		if parent, stacked := beneath[n]; stacked {
			target = name(parent)
		}
		f.tryFor("agent-1", name(n), target, changed)
	}
	for _, n := range random.Perm(count) {
		strategy := random.IntN(3)
		f.must(f.promote(name(n), places.Promotion{NoWait: true, Squash: strategy == 1, Rebase: strategy == 2}))
	}
	close(checker.gate)
	for {
		at := f.Repo.Snapshot()
		entries, err := f.queue.Entries()
		f.must(err)
		stuck := func(e queue.Entry) bool {
			return e.State == queue.Blocked || slices.ContainsFunc(entries, func(other queue.Entry) bool { return other.Place.ID == e.Place.Parent })
		}
		if !slices.ContainsFunc(entries, func(e queue.Entry) bool { return !stuck(e) }) {
			break
		}
		if <-at.Superseded(); random.IntN(3) == 0 {
			f.restart()
		}
	}

	moves, _ := f.landings()
	for _, move := range moves {
		if passed, _ := checker.saw(f.treeOf(move.New)); !passed {
			t.Errorf("the trunk moved to %s, which never passed", move.New)
		}
	}
	landed, left := f.filesOf(f.Repo, f.trunk()), 0
	for n := range count {
		p := f.place(name(n))
		parent, stacked := beneath[n]
		switch {
		case (p.State == places.Promoted) != (landed[p.Name] != ""):
			t.Errorf("%s is %s, and the trunk has %v", p.Name, p.State, landed)
		case stacked && landed[name(parent)] == "":
			if p.State == places.Promoted || (p.Queued == nil && !strings.Contains(p.LeftQueue.String(), "it builds on "+name(parent))) {
				t.Errorf("%s is %s, though the Place beneath it has not landed: %s", p.Name, p.State, p.LeftQueue)
			}
		case p.State == places.Promoted:
			continue
		case p.Queued != nil:
			if _, failed := checker.saw(f.treeOf(p.Queued.Broken.Tip)); !failed {
				t.Errorf("%s waits for a target that never failed", p.Name)
			}
		case strings.Contains(p.LeftQueue.String(), "conflicts with"):
			if (n != 5 && n != 6) || landed["shared"] == "" {
				t.Errorf("%s left for a conflict that it does not have", p.Name)
			}
		default:
			f.wantFairBlame(t, checker, p)
		}
		left++
	}
	if !flaky && left != 7 {
		t.Errorf("%d Places have not landed, and the trunk has %v", left, landed)
	}
}

// wantFairBlame wants a failure of the Place's own change on top of a tip that passed.
func (f *fixture) wantFairBlame(t *testing.T, checker *recordingChecker, p places.Place) {
	var recorded places.Checked
	for op, err := range f.Operations(p) {
		f.must(err)
		if op.Kind == places.KindDequeue {
			recorded = op.Place.Checked
		}
	}
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	merged := f.filesOf(f.Repo, recorded.Trunk)
	maps.Copy(merged, f.filesOf(f.Repo, p.Head))
	_, ownFailed := checker.saw(putTree(objects, merged))
	if tipPassed, _ := checker.saw(f.treeOf(recorded.Trunk)); !ownFailed || !tipPassed {
		t.Errorf("%s was blamed, though its prefix failed: %v, and the one before passed: %v. It was told: %s", p.Name, ownFailed, tipPassed, p.LeftQueue)
	}
}
