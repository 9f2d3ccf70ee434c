package places_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
)

// queueStack promotes the top of a stack after the trunk has moved, and returns once the checks of all its parts are under way.
func (f *fixture) queueStack(checker *fakeChecker, how places.Promotion, trunk files, names ...string) {
	target := "main"
	for _, name := range names {
		f.tryFor("agent-1", name, target, files{name: "text\n", "shared": name + "\n"})
		f.until(name, isChecked)
		target = name
	}
	f.push("admin", "main", f.trunk(), trunk)
	how.NoWait = true
	f.must(f.promote(target, how))
	for range names {
		<-checker.waiting
	}
}

func TestThePartsOfAStackAreCheckedAtOnceAndOnlyOnce(t *testing.T) {
	t.Parallel()
	for strategy, how := range map[string]places.Promotion{"merge": {}, "squash": {Squash: true}, "rebase": {Rebase: true}} {
		t.Run(strategy, func(t *testing.T) {
			f, checker := checkedFixture(t)
			f.queueStack(checker, how, files{"slow": "text\n"}, "one", "two", "three")
			close(checker.proceed)
			top := f.until("three", isSettled)
			if _, names := f.landings(); strings.Join(names, ",") != "one,two,three" || len(checker.waiting) > 0 {
				t.Fatalf("the landings are %q, after %d more checks: %s", names, len(checker.waiting), top.LeftQueue)
			}
			for _, name := range []string{"one", "two", "three"} {
				if p := f.place(name); p.Checked.Tree != f.treeOf(p.Commit) || !p.Checked.Passed() {
					t.Errorf("%s landed as %s with the results %+v", name, p.Commit, p.Checked)
				}
			}
		})
	}
}

func TestAPartThatWasCheckedAheadStillMeetsItsOwnGuards(t *testing.T) {
	f, checker := checkedFixture(t)
	f.queueStack(checker, places.Promotion{Squash: true}, files{"slow": "text\n"}, "one", "two", "three")
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "two", review.Verdict{Text: "No."})
	f.must(err)
	close(checker.proceed)
	f.wantOnlyTheBottom("one", "two", "three", "has requested changes")
}

func TestAPartThatFailsAheadOfItsTurnLeavesAndTheOneBeneathLands(t *testing.T) {
	f, checker := checkedFixture(t)
	f.queueStack(checker, places.Promotion{}, files{"slow": "text\n", "left": "text\n"}, "one", "right", "three")
	close(checker.proceed)
	f.wantOnlyTheBottom("one", "right", "three", "the check test failed on the merge of right")
}

func (f *fixture) wantOnlyTheBottom(bottom, middle, top, why string) {
	f.t.Helper()
	for name, want := range map[string]string{middle: why, top: "it builds on " + middle} {
		if p := f.until(name, isSettled); !strings.Contains(p.LeftQueue.String(), want) {
			f.t.Fatalf("%s is %s: %s", name, p.State, p.LeftQueue)
		}
	}
	if p := f.place(bottom); p.Commit != f.trunk() {
		f.t.Fatalf("the trunk is at %s, and %s is %s", f.trunk(), bottom, p.State)
	}
}

func TestAPartThatConflictsWithAnEntryAheadLeavesInItsTurn(t *testing.T) {
	f, checker := checkedFixture(t)
	f.push("agent-1", "rival", f.trunk(), files{"slow": "text\n", "two": "other\n"})
	f.tryFor("agent-1", "one", "main", files{"one": "text\n"})
	f.tryFor("agent-1", "two", "one", files{"two": "text\n"})
	f.tryFor("agent-1", "three", "two", files{"three": "text\n"})
	f.enqueue("rival", "three")
	f.untilChecking(2)
	close(checker.proceed)
	f.wantOnlyTheBottom("one", "two", "three", "two conflicts with main")
}

func TestAStackJoinsTheQueueInOneTransaction(t *testing.T) {
	f, checker := checkedFixture(t)
	f.queueStack(checker, places.Promotion{}, files{"slow": "text\n"}, "one", "two", "three")
	var counts []int
	for entry, err := range f.Repo.EntriesAfter(0, f.Repo.Snapshot()) {
		if f.must(err); entry.Kind == places.KindQueue {
			counts = append(counts, len(slices.DeleteFunc(slices.Clone(entry.Updates), func(u refs.Update) bool { return !strings.HasPrefix(u.Ref, places.RefPrefix) })))
		}
	}
	if !slices.Equal(counts, []int{3}) {
		t.Fatalf("the ledger's entries queue %v Places", counts)
	}
}

// TestWhatChangesWhileAPromotionIsRehearsed has the change fall between reading a Place and queuing it.
func TestWhatChangesWhileAPromotionIsRehearsed(t *testing.T) {
	t.Parallel()
	promoteAmid := func(f *fixture, name string, change func()) error {
		_, err := f.queue.Promote(context.WithValue(f.ctx, atLookup{}, sync.OnceFunc(change)), f.as("admin"), name, places.Promotion{Squash: true})
		return err
	}
	t.Run("the bottom of its stack lands", func(t *testing.T) {
		f, checker := checkedFixture(t)
		f.tryFor("agent-1", "one", "main", files{"slow": "text\n"})
		f.tryFor("agent-1", "two", "one", files{"two": "text\n"})
		f.tryFor("agent-1", "three", "two", files{"three": "text\n"})
		f.enqueue("one")
		f.must(promoteAmid(f, "three", func() {
			close(checker.proceed)
			f.until("three", func(p places.Place) bool { return p.Revision == 2 })
		}))
		if _, names := f.landings(); strings.Join(names, ",") != "one,two,three" {
			t.Fatalf("the landings are %q", names)
		}
	})
	t.Run("its owner revises it", func(t *testing.T) {
		f, _ := checkedFixture(t)
		f.propose("slow")
		f.refused(promoteAmid(f, "slow", func() { f.push("agent-1", "slow", f.trunk(), files{"slow": "other\n"}) }), "the head of slow is")
	})
}
