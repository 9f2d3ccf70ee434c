package places_test

import (
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// mergeOurs pushes what `git merge -s ours` makes: other becomes a parent, and none of its change is kept.
func (f *fixture) mergeOurs(name string, other object.ID) {
	f.merge(name, other, func(objects *refs.Quarantine, head object.ID) (object.ID, error) { return object.TreeOf(objects, head) })
}

func (f *fixture) mergeIn(name string, other object.ID) {
	f.merge(name, other, func(objects *refs.Quarantine, head object.ID) (object.ID, error) {
		tree, _, err := objects.Merge(f.ctx, head, other, f.trunk())
		return tree, err
	})
}

func (f *fixture) merge(name string, other object.ID, result func(*refs.Quarantine, object.ID) (object.ID, error)) {
	objects, head := f.Repo.NewQuarantine(), f.place(name).Head
	defer objects.Close()
	tree, err := result(objects, head)
	f.must(err)
	merge, err := objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: tree, Parents: []object.ID{head, other}, Message: "Merge\n"})
	f.must(err)
	_, err = f.Push(f.ctx, f.as("agent-1"), places.Push{Updates: []refs.Update{{Ref: refs.Heads + name, Old: head, New: merge}}, Objects: objects})
	f.must(err)
}

func (f *fixture) approve(name string) {
	_, err := review.Submit(f.ctx, f.Store, f.as("admin"), name, review.Verdict{Approves: true})
	f.must(err)
}

// fixedFixture has an approved Place, fix, that mends the file guard.
func fixedFixture(t *testing.T) (_ *fixture, fix object.ID) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {approvals: 1}\n", "guard": "broken\n"}, nil)
	fix = f.push("agent-2", "fix", f.trunk(), files{"guard": "mended\n"})
	f.approve("fix")
	return f, fix
}

func TestASecondMergeBaseLandsNothingUnseen(t *testing.T) {
	f, fix := fixedFixture(t)
	f.push("admin", "main", f.trunk(), files{"one": "text\n"})
	f.push("admin", "main", f.trunk(), files{"two": "text\n"})
	f.propose("work")
	f.approve("work")
	f.must(f.promote("fix", places.Promotion{}))
	f.mergeOurs("work", fix)
	f.refused(f.promote("work", places.Promotion{}), "several merge bases")
}

func TestAnApprovalLapsesWhenAnotherPromotionTurnsThePlaceIntoARevert(t *testing.T) {
	f, fix := fixedFixture(t)
	f.propose("work")
	f.mergeOurs("work", fix)
	f.approve("work")
	f.must(f.promote("fix", places.Promotion{}))
	f.refused(f.promote("work", places.Promotion{}), "admin approved an earlier change")
	if d := f.detail("work"); !d.Place.Reviews[0].Lapsed || d.Files != 2 {
		t.Fatalf("the Place shows %+v", d)
	}
	f.push("agent-1", "work", f.place("work").Head, nil)
	f.refused(f.promote("work", places.Promotion{}), "admin approved an earlier change")
	f.approve("work")
	f.must(f.promote("work", places.Promotion{}))
}

func TestAnApprovalOutlastsThePromotionOfWhatItBuildsOn(t *testing.T) {
	f, fix := fixedFixture(t)
	f.push("agent-1", "work", fix, files{"work": "text\n"})
	f.approve("work")
	f.must(f.promote("fix", places.Promotion{}))
	f.must(f.promote("work", places.Promotion{}))
}

func TestNoBranchTakesAPlacesIDAsItsName(t *testing.T) {
	f, _ := fixedFixture(t)
	_, err := f.Create(f.ctx, f.as("agent-1"), places.CreateOptions{Name: f.place("fix").ID})
	f.refused(err, "is the ID of a Place")
}

func TestAPlaceWithNoChangeWaitsForNoCheck(t *testing.T) {
	f, _ := checkedFixture(t)
	p, err := f.Create(f.ctx, f.as("agent-1"), places.CreateOptions{Name: "empty"})
	f.must(err)
	if state := f.checks.State(f.Policy(), &p); state != checks.None {
		t.Fatalf("its checks are %s", state)
	}
}

func TestAPolicyFolderThatIsNoFolderIsRefused(t *testing.T) {
	f, _ := fixedFixture(t)
	_, outcome := f.try("admin", "main", f.trunk(), files{policy.Path: "", ".bailey": "elsewhere"})
	if outcome.Verdict != jailer.Discarded || outcome.Findings[0].Rule != "invalid-policy" {
		t.Fatalf("the push was %s: %v", outcome.Verdict, outcome.Findings)
	}
}
