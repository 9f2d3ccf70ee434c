package memory

import (
	"testing"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// recordAs writes a Place's chain again, with another version in each record.
func (w *world) recordAs(version int, p places.Place) {
	repo, ref := w.config.Repo, places.RefPrefix+p.ID
	q := repo.NewQuarantine()
	defer q.Close()
	u := refs.Update{Ref: ref, Old: repo.Snapshot().Get(ref)}
	for _, op := range must(places.OperationsOf(repo, refs.Update{Ref: ref, New: u.Old})) {
		op.Version, op.Previous = version, u.New
		parents := []object.ID{u.New}
		if op.Revises {
			parents = append(parents, op.Place.Head)
		}
		u.New = must(q.PutRecord(forge, "Place "+p.Name+": "+op.Kind, op, parents...))
	}
	must(w.config.Jailer.Admit(w.t.Context(), refs.Transaction{Kind: places.KindComment, Actor: w.admin.Actor, Updates: []refs.Update{u}, Objects: q}))
}

func TestAnUpgradeMakesNoLessonsOfEarlierReviews(t *testing.T) {
	for version, want := range map[int]int{1: 0, places.RecordVersion: 1} {
		w := newWorld(t)
		w.push(w.admin, "main", change{"Start", map[string]string{"README.md": "# Demo\n"}})
		w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "first\n"}})
		must(review.AddComment(t.Context(), w.config.Places, w.admin, "work", "", places.Comment{Text: "Never sleep.", Position: places.Position{Path: "a.txt", Line: 1}}))
		w.push(w.agent, "work", change{"Mend", map[string]string{"a.txt": "second\n"}})
		w.recordAs(version, must(w.queue.Promote(t.Context(), w.admin, "work", places.Promotion{})))
		if got := w.recall("sleep", 10); len(got) != want {
			t.Errorf("records of version %d give the lessons %v", version, got)
		}
	}
}
