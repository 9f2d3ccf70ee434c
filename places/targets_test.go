package places_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func (f *fixture) tip(branch string) object.ID { return f.Repo.Snapshot().Get(refs.Heads + branch) }

// tryFor pushes one commit on the tip of a target.
func (f *fixture) tryFor(who, branch, target string, changed files) places.Outcome {
	f.t.Helper()
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	u := refs.Update{Ref: refs.Heads + branch, Old: f.tip(branch), New: f.commit(objects, f.tip(target), changed)}
	outcome, err := f.Push(f.ctx, f.as(who), places.Push{Updates: []refs.Update{u}, Objects: objects, PlaceOptions: jailer.PlaceOptions{Target: target}})
	f.must(err)
	return outcome
}

func (f *fixture) approveAsReviewer(name string) {
	f.t.Helper()
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), name, review.Verdict{Approves: true})
	f.must(err)
}

func TestAStackLandsWhateverIsRewrittenBeneathItsParts(t *testing.T) {
	t.Parallel()
	strategies := []places.Promotion{{}, {Squash: true}, {Rebase: true}}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := files{policy.Path: "promotion: {approvals: 1}\n"}
		f := newFixture(t, want, nil)
		names := []string{"main", "one", "two", "three"}
		for i, name := range names[1:] {
			f.tryFor("agent-1", name, names[i], files{name: "first\n", name + "-dropped": "text\n"})
			want[name], want[name+"-dropped"] = "first\n", "text\n"
		}
		amended := names[1+random.IntN(2)]
		f.tryFor("agent-1", amended, names[slices.Index(names, amended)-1], files{amended: "second\n"})
		want[amended] = "second\n"
		delete(want, amended+"-dropped")
		for _, name := range names[1:] {
			f.approveAsReviewer(name)
		}
		for _, name := range names[1:] {
			if random.IntN(2) == 0 {
				f.push("admin", "main", f.trunk(), files{"before-" + name: "text\n"})
				want["before-"+name] = "text\n"
			}
			f.until(name, func(p places.Place) bool { return !p.Stacked() })
			f.must(f.promote(name, strategies[random.IntN(len(strategies))]))
			if random.IntN(2) == 0 {
				f.restart()
			}
		}
		if got := f.filesOf(f.Repo, f.trunk()); !maps.Equal(got, want) {
			t.Errorf("with seed %d the trunk has %v, want %v", seed, got, want)
		}
	}
}

func TestAStackFollowsItsBottomToAnotherBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "protected: [release]\n"}, nil)
	f.push("admin", "release", f.trunk(), nil)
	f.tryFor("agent-1", "lower", "main", files{"a": "text\n"})
	f.tryFor("agent-1", "upper", "lower", files{"b": "text\n"})
	f.approveAsReviewer("upper")
	_, err := f.Retarget(f.ctx, f.as("agent-2"), "lower", "release")
	f.refused(err, "belongs to agent-1")
	_, err = f.Retarget(f.ctx, f.as("agent-1"), "lower", "upper")
	f.refused(err, "loop")
	_, err = f.Retarget(f.ctx, f.as("agent-1"), "lower", "release")
	f.must(err)
	if p := f.place("upper"); p.Target != "release" || !p.Reviews[0].Lapsed {
		t.Fatalf("the upper part is %+v", p)
	}
	f.push("admin", "main", f.trunk(), files{policy.Path: "protected: []\n"})
	f.refused(f.promote("lower", places.Promotion{}), "no longer a protected branch")
}

func TestLeavingAStackKeepsTheAuthorsOfThePartsBeneath(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {approvals: 1}\n"}, nil)
	f.tryFor("reviewer", "bottom", "main", files{"a": "text\n"})
	f.tryFor("agent-1", "middle", "bottom", files{"b": "text\n"})
	f.tryFor("admin", "top", "middle", files{"c": "text\n"})
	p, err := f.Retarget(f.ctx, f.as("admin"), "top", "bottom")
	f.must(err)
	if got := p.Contributors(); !p.ByAgent || !slices.Equal(got, []string{"admin", "agent-1"}) {
		t.Errorf("with the middle's commits it has the contributors %q, and ByAgent is %v", got, p.ByAgent)
	}
	_, err = f.Retarget(f.ctx, f.as("admin"), "top", "main")
	f.must(err)
	f.approveAsReviewer("top")
	f.refused(f.promote("top", places.Promotion{}), "reviewer has owned it or worked on it")
}

func TestAHeldPushKeepsItsTarget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "protected: [release]\n"}, nil)
	f.push("admin", "release", f.trunk(), files{"version": "1\n"})
	held := f.tryFor("agent-1", "ci", "release", files{".github/workflows/ci.yml": "text\n"})
	_, err := f.Release(f.ctx, refs.Actor{Name: "admin"}, held.ID)
	f.must(err)
	f.must(f.promote("ci", places.Promotion{}))
	if f.filesOf(f.Repo, f.tip("release"))[".github/workflows/ci.yml"] == "" || len(f.filesOf(f.Repo, f.trunk())) != 1 {
		t.Fatal("the change did not land on the release branch alone")
	}
}

func TestCopiesOfAnAgentsWorkAreStillJudgedAsAnAgents(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "protected: [release]\n", "script": strings.Repeat("line\n", 20)}, nil)
	f.push("admin", "release", f.trunk(), nil)
	held := f.tryFor("agent-1", "ci", "main", files{".github/workflows/ci.yml": "text\n"})
	_, err := f.Release(f.ctx, refs.Actor{Name: "admin"}, held.ID)
	f.must(err)
	f.must(f.promote("ci", places.Promotion{}))

	_, err = f.Backport(f.ctx, f.as("agent-1"), "ci", "release")
	f.refused(err, "sensitive-path")
	backport, err := f.Backport(f.ctx, f.as("admin"), "ci", "release")
	f.must(err)
	revert, err := f.Revert(f.ctx, f.as("admin"), "ci")
	f.must(err)
	for _, p := range []places.Place{backport, revert} {
		f.refused(f.promote(p.Name, places.Promotion{}), "sensitive-path")
		if !slices.Contains(p.Authors, "agent-1") {
			t.Errorf("the authors of %s are %q", p.Name, p.Authors)
		}
	}

	// The rebase follows a rename on the trunk, into a folder that an agent may not change.
	f.push("agent-1", "edit", f.trunk(), files{"script": strings.Repeat("line\n", 21)})
	f.push("admin", "main", f.trunk(), files{"script": "", ".agents/setup": strings.Repeat("line\n", 20)})
	_, err = f.Update(f.ctx, f.as("admin"), "edit")
	f.refused(err, "sensitive-path")
}

func TestCopiesNeverLandUnattended(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "protected: [release]\n"}, nil)
	f.push("admin", "release", f.trunk(), nil)
	f.push("agent-1", "landed", f.trunk(), files{"docs/landed": "text\n"})
	objectedTo := f.push("agent-1", "objected", f.trunk(), files{"docs/objected": "text\n"})
	f.push("agent-1", "copy", objectedTo, files{"docs/copy": "text\n"})
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "objected", review.Verdict{Text: "No."})
	f.must(err)
	f.must(f.promote("landed", places.Promotion{Squash: true}))

	done := func(_ places.Place, err error) { f.must(err) }
	done(f.Backport(f.ctx, f.as("agent-1"), "landed", "release"))
	done(f.Revert(f.ctx, f.as("agent-1"), "landed"))
	done(f.Update(f.ctx, f.as("agent-1"), "copy"))
	f.refused(f.promote("copy", places.Promotion{}), "reviewer has requested changes")
	done(review.Dismiss(f.ctx, f.Store, f.as("admin"), "copy", "reviewer"))

	// The oldest goes first, so the others have had their chance once these have landed.
	f.tryFor("agent-1", "last-on-main", "main", files{"docs/last": "text\n"})
	f.tryFor("agent-1", "last-on-release", "release", files{"docs/last": "text\n"})
	f.push("admin", "main", f.trunk(), files{policy.Path: "protected: [release]\npromotion: {auto_paths: ['docs/**']}\n"})
	for _, name := range []string{"last-on-main", "last-on-release"} {
		f.until(name, func(p places.Place) bool { return p.State == places.Promoted })
	}
	if landed, _ := f.List(places.Promoted, 10); len(landed) != 3 {
		t.Fatalf("these landed: %+v", landed)
	}
}

func TestAnUpdateThatConflictsMovesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "text\n"}, nil)
	head := f.push("agent-1", "work", f.trunk(), files{"a": "mine\n"})
	f.push("admin", "main", f.trunk(), files{"a": "theirs\n"})
	_, err := f.Update(f.ctx, f.as("agent-1"), "work")
	f.refused(err, "conflicts with main in:\n  a")
	if f.tip("work") != head {
		t.Fatal("the Place has moved")
	}
}

func TestARebaseTakesItsAttributesFromTheTarget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "protected: [release]\n", "NEWS": "first\n"}, nil)
	f.push("admin", "release", f.trunk(), files{".gitattributes": "NEWS merge=union\n"})
	for _, target := range []string{"main", "release"} {
		f.tryFor("agent-1", "for-"+target, target, files{"NEWS": "first\nmine\n"})
		f.push("admin", target, f.tip(target), files{"NEWS": "first\ntheirs\n"})
	}
	f.refused(f.promote("for-main", places.Promotion{Rebase: true}), "conflicts")
	f.must(f.promote("for-release", places.Promotion{Rebase: true}))
	if got := f.filesOf(f.Repo, f.tip("release"))["NEWS"]; got != "first\ntheirs\nmine\n" {
		t.Fatalf("NEWS is %q", got)
	}
}

func TestAStackHasALimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"a": "text\n"}, nil)
	var err error
	target, height := "main", 0
	for ; err == nil && height < 100; height++ {
		name := fmt.Sprint("part-", height)
		_, err = f.Create(f.ctx, f.as("agent-1"), places.CreateOptions{Name: name, Target: target})
		target = name
	}
	f.refused(err, "limit of 50")
}

func TestPromotingTheTopLandsTheStackByEachStrategy(t *testing.T) {
	t.Parallel()
	for _, how := range []places.Promotion{{}, {Squash: true}, {Rebase: true}} {
		want := files{policy.Path: "promotion: {approvals: 1}\n"}
		f := newFixture(t, want, nil)
		names := []string{"main", "one", "two", "three"}
		for i, name := range names[1:] {
			f.tryFor("agent-1", name, names[i], files{name: "text\n"})
			f.approveAsReviewer(name)
			want[name] = "text\n"
		}
		f.push("admin", "main", f.trunk(), files{"later": "text\n"})
		want["later"] = "text\n"
		f.must(f.promote("three", how))
		if got := f.filesOf(f.Repo, f.trunk()); !maps.Equal(got, want) {
			t.Errorf("with %+v the trunk has %v, want %v", how, got, want)
		}
	}
}
