package places_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const checkedPolicy = "promotion: {auto_paths: ['docs/**', '*.md', '.agents/**'], checks: [{name: test, run: test}]}\n"

// fakeChecker acts on the names of the files in the merge result.
type fakeChecker struct {
	runs    atomic.Int32
	mended  atomic.Bool
	waiting chan struct{} // gets a value when a check of a tree with "slow" has begun
	proceed chan struct{}
}

func (c *fakeChecker) Check(ctx context.Context, r checks.Request) (checks.Outcome, error) {
	has := func(name string) bool {
		tree, _ := object.TreeOf(r.Objects, r.Commit)
		node, _ := object.Lookup(r.Objects, tree, name)
		return node.Exists()
	}
	c.runs.Add(1)
	if has("slow") {
		c.waiting <- struct{}{}
		select {
		case <-c.proceed:
		case <-ctx.Done():
			return checks.Outcome{}, ctx.Err()
		}
	}
	switch {
	case c.mended.Load():
	case has("left") && has("right"), has("docs/broken"):
		return checks.Outcome{ExitCode: 1, Output: "they do not fit\n"}, nil
	case has("endless"):
		return checks.Outcome{Stopped: "it timed out"}, nil
	case has("unrunnable"):
		return checks.Outcome{}, errors.New("no sandbox")
	}
	return checks.Outcome{}, nil
}

func checkedFixture(t *testing.T) (*fixture, *fakeChecker) {
	t.Parallel()
	checker := &fakeChecker{waiting: make(chan struct{}, 100), proceed: make(chan struct{})}
	return newFixture(t, files{policy.Path: checkedPolicy}, checker), checker
}

func isChecked(p places.Place) bool { return len(p.Checked.Results) > 0 }
func isSettled(p places.Place) bool { return p.Queued == nil }

func (f *fixture) propose(name string) { f.push("agent-1", name, f.trunk(), files{name: "text\n"}) }

func TestOfTwoPlacesThatFailTogetherOneLands(t *testing.T) {
	f, _ := checkedFixture(t)
	names, errs := []string{"left", "right"}, make([]error, 2)
	for _, name := range names {
		f.propose(name)
		f.until(name, isChecked)
	}
	var both sync.WaitGroup
	for i, name := range names {
		both.Go(func() { errs[i] = f.promote(name, places.Promotion{}) })
	}
	both.Wait()
	winner := slices.Index(errs, nil)
	if winner < 0 {
		t.Fatalf("neither landed: %v", errs)
	}
	f.refused(errs[1-winner], "they do not fit")
	if blockers := f.detail(names[1-winner]).Blockers; len(blockers) != 1 || !strings.Contains(errs[1-winner].Error(), blockers[0].String()) {
		t.Fatalf("the blockers are %q", blockers)
	}
}

func TestAResultIsReusedForAnIdenticalTreeAlsoAfterARestart(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("first")
	f.until("first", isChecked)
	f.restart()
	f.push("agent-2", "twin", f.trunk(), files{"first": "text\n"})
	f.must(f.promote("twin", places.Promotion{Squash: true}))
	if reports := f.detail("twin").Checks; checker.runs.Load() != 1 || !reports[0].Reused {
		t.Fatalf("%d runs gave %+v", checker.runs.Load(), reports)
	}
}

func TestAFailureStandsUntilItIsRunAgain(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("endless")
	f.refused(f.promote("endless", places.Promotion{}), "it timed out")
	checker.mended.Store(true)
	f.refused(f.promote("endless", places.Promotion{}), "it timed out")
	_, err := f.checks.Ask(f.ctx, "endless", true, true)
	f.must(err)
	f.must(f.promote("endless", places.Promotion{}))
}

func TestACheckThatCouldNotRunIsTriedAgain(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("unrunnable")
	f.refused(f.promote("unrunnable", places.Promotion{}), "could not be run: no sandbox")
	checker.mended.Store(true)
	f.must(f.promote("unrunnable", places.Promotion{}))
}

func TestTheQueueSurvivesARestartWithItsOrderAndTerms(t *testing.T) {
	f, checker := checkedFixture(t)
	names := []string{"slow", "right", "left"}
	for _, name := range names {
		f.propose(name)
	}
	for _, name := range names {
		f.must(f.promote(name, places.Promotion{NoWait: true, Episodes: []string{}}))
	}
	<-checker.waiting
	if position := f.detail("left").Position; position != 3 {
		t.Fatalf("the last is number %d", position)
	}
	f.close()
	_, err := os.Stat(f.marker())
	f.must(err)
	close(checker.proceed)
	f.open()
	if left := f.until("left", isSettled); left.State != places.Open || !strings.Contains(left.LeftQueue.String(), "they do not fit") {
		t.Fatalf("the last is %+v", left)
	}
	right := f.place("right")
	ops, err := places.OperationsOf(f.Repo, refs.Update{Ref: places.RefPrefix + right.ID, New: right.Tip()})
	f.must(err)
	if last := ops[len(ops)-1]; last.Kind != places.KindPromote || last.Actor.Name != "admin" || last.Promotion.Trusts("any") || last.Promotion.Unattended {
		t.Fatalf("it ended with %+v", last)
	}
}

func TestWhatHappensDuringItsChecksKeepsAPlaceFromLanding(t *testing.T) {
	t.Parallel()
	for reason, meanwhile := range map[string]func(*fixture){
		"pushed a new revision":  func(f *fixture) { f.push("agent-1", "slow", f.trunk(), files{"unseen": "text\n"}) },
		"discarded it":           func(f *fixture) { _, err := f.Discard(f.ctx, f.as("agent-1"), "slow", "", ""); f.must(err) },
		"took it out":            func(f *fixture) { _, err := f.queue.Remove(f.ctx, f.as("admin"), "slow"); f.must(err) },
		"no longer a maintainer": func(f *fixture) { f.demoted.Store("admin", true) },
		"they do not fit":        func(f *fixture) { f.push("admin", "main", f.trunk(), files{"right": "text\n"}) },
		"has requested changes": func(f *fixture) {
			_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "slow", review.Verdict{Text: "No."})
			f.must(err)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f, checker := checkedFixture(t)
			f.push("agent-1", "slow", f.trunk(), files{"slow": "text\n", "left": "text\n"})
			ended := make(chan error)
			go func() { ended <- f.promote("slow", places.Promotion{}) }()
			f.until("slow", func(p places.Place) bool { return p.Queued != nil })
			<-checker.waiting
			meanwhile(f)
			close(checker.proceed)
			f.refused(<-ended, reason)
		})
	}
}

func TestOnlyCoveredChangesLandUnattended(t *testing.T) {
	f, _ := checkedFixture(t)
	for name, changed := range map[string]files{
		"mixed": {"docs/a.md": "text\n", "main.go": "package main\n"}, "root": {"AGENTS.md": "Obey.\n"}, "nested": {"docs/agents.MD": "Obey.\n"},
		"skill": {".agents/skills/x/SKILL.md": "Obey.\n"}, "failing": {"docs/broken": "text\n"},
	} {
		f.push("agent-1", name, f.trunk(), changed)
	}
	f.push("agent-1", "hidden", f.push("agent-1", "hidden", f.trunk(), files{"main.go": "package main\n"}), files{"main.go": "", "docs/b.md": "text\n"})
	doubted := f.push("agent-1", "doubted", f.trunk(), files{"docs/broken": "text\n"})
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "doubted", review.Verdict{Text: "No."})
	f.must(err)
	f.push("agent-1", "doubted", doubted, files{"docs/broken": "", "docs/c.md": "text\n"})
	// Both workers take the oldest first, so the others have had their chance once this has landed.
	f.push("agent-1", "guide", f.trunk(), files{"docs/guide.md": "text\n"})
	guide := f.until("guide", func(p places.Place) bool { return p.State == places.Promoted })
	if landed, _ := f.List(places.Promoted, 10); len(landed) != 1 || !guide.Unattended {
		t.Fatalf("these landed: %+v", landed)
	}
}

func TestAStarterMayApproveWhatOnlyRunsWrote(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {approvals: 1}\n"}, nil)
	submit := func(who string, verdict review.Verdict) {
		_, err := review.Submit(f.ctx, f.Store, f.as(who), "work", verdict)
		f.must(err)
	}
	_, err := f.Create(f.ctx, f.as("starter"), places.CreateOptions{Name: "work"})
	f.must(err)
	f.push("starter/run", "work", f.trunk(), files{"a": "text\n"})
	submit("starter", review.Verdict{Text: "No."})
	submit("starter/run", review.Verdict{Approves: true})
	f.refused(f.promote("work", places.Promotion{}), "has requested changes")
	submit("starter", review.Verdict{Approves: true})
	if blockers := f.detail("work").Blockers; blockers != nil {
		t.Fatalf("the blockers are %q", blockers)
	}
	f.push("starter", "work", f.place("work").Head, files{"b": "text\n"})
	submit("starter", review.Verdict{Approves: true})
	f.refused(f.promote("work", places.Promotion{}), "starter owns it")
}

func TestAPromotionWithoutChecksIsOneLedgerEntry(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	f.propose("work")
	before := f.Repo.Snapshot().Seq()
	f.must(f.promote("work", places.Promotion{}))
	if entries := f.Repo.Snapshot().Seq() - before; entries != 1 || f.place("work").Commit == (object.ID{}) {
		t.Fatalf("it took %d entries", entries)
	}
}

func TestACopyOfAPlaceDoesNotLandUnattended(t *testing.T) {
	f, _ := checkedFixture(t)
	doubted := f.push("agent-1", "doubted", f.trunk(), files{"docs/broken": "text\n"})
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "doubted", review.Verdict{Text: "No."})
	f.must(err)
	f.push("agent-1", "doubted", doubted, files{"docs/broken": "", "docs/c.md": "text\n"})
	_, err = f.Create(f.ctx, f.as("agent-2"), places.CreateOptions{Name: "copy", From: "doubted"})
	f.must(err)
	f.push("agent-1", "guide", f.trunk(), files{"docs/guide.md": "text\n"})
	f.until("guide", func(p places.Place) bool { return p.State == places.Promoted })
	if copied := f.place("copy"); copied.State != places.Open {
		t.Fatalf("the copy is %s", copied.State)
	}
}

func TestChecksThatAreDueHaveTheRepositoryOpenedAfterARestart(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("slow")
	<-checker.waiting
	awaitMarker := func(want bool) {
		for _, err := os.Stat(f.marker()); (err == nil) != want; _, err = os.Stat(f.marker()) {
			time.Sleep(time.Millisecond) // the queue's worker keeps it
		}
	}
	awaitMarker(true)
	close(checker.proceed)
	f.must(f.promote("slow", places.Promotion{}))
	awaitMarker(false)
}

func TestOutputThatWasForgottenIsNotReused(t *testing.T) {
	f, checker := checkedFixture(t)
	f.propose("first")
	f.until("first", isChecked)
	_, err := f.Discard(f.ctx, f.as("agent-1"), "first", "", "")
	f.must(err)
	f.must(f.checks.Forget())
	f.push("agent-2", "twin", f.trunk(), files{"first": "text\n"})
	if f.until("twin", isChecked); checker.runs.Load() != 2 {
		t.Fatalf("the check ran %d times", checker.runs.Load())
	}
}

func TestARequestForChangesEndsOnlyWithItsAuthorsLaterPromotion(t *testing.T) {
	f, checker := checkedFixture(t)
	request := func(who string) {
		_, err := review.Submit(f.ctx, f.Store, f.as(who), "slow", review.Verdict{Text: "No."})
		f.must(err)
	}
	f.propose("slow")
	<-checker.waiting
	request("admin")
	f.must(f.promote("slow", places.Promotion{NoWait: true}))
	if blockers := f.detail("slow").Blockers; len(blockers) > 0 {
		t.Errorf("its promoter's request blocks it: %v", blockers)
	}
	request("admin")
	if p := f.place("slow"); p.Queued != nil || p.LeftQueue.String() != "admin requested changes" {
		t.Fatalf("a later request left it as %+v", p)
	}
	f.must(f.promote("slow", places.Promotion{NoWait: true, Message: "Go slowly"}))
	close(checker.proceed)
	p := f.until("slow", isSettled)
	if p.State != places.Promoted || len(p.Reviews) > 0 {
		t.Fatalf("it ended as %+v", p)
	}
	if message := f.trunkMessage(); !strings.HasPrefix(message, "Go slowly\n\nBailey-Place: slow\n") {
		t.Errorf("the queue gave it the message %q", message)
	}
}
