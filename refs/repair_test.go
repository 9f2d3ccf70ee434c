package refs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
)

// cutPower leaves of what tip reaches all but one object, as a file system that reorders renames may.
func (f *fixture) cutPower(q *Quarantine, tip, lost object.ID) {
	batch := durable.NewBatch(f.scratch)
	gittest.Must(q.admit(f.open, []Update{{New: tip}})).stage(batch)
	gittest.Must(0, errors.Join(batch.Commit(), os.Remove(f.objects.LoosePath(lost)), os.WriteFile(filepath.Join(f.scratch, enteringFile), nil, 0o600)))
	f.Close()
	gittest.Must(0, Sweep(f.dir)) // as a forge does when it starts
	f.reopen()
}

// Git writes no object that it finds in the repository, so a second merge builds on what is left of the first.
func TestAMergeAfterAPowerCutHasAllItsObjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := f.NewQuarantine()
	base := putCommit(q, "a\nb\nc\n")
	ours, theirs := putCommit(q, "A\nb\nc\n", base), putCommit(q, "a\nb\nC\n", base)
	gittest.Must(0, f.commit(q, Update{Ref: trunk, New: ours}, Update{Ref: Heads + "work", New: theirs}))
	merge := func() (*Quarantine, object.ID) {
		q := f.NewQuarantine()
		tree, _, err := q.Merge(t.Context(), ours, theirs, ours)
		return q, gittest.Must(q.PutCommit(ForgeSigner(forgeKey), object.Commit{Tree: gittest.Must(tree, err), Parents: []object.ID{ours, theirs}, Message: "Merge\n"}))
	}
	q, merged := merge()
	f.cutPower(q, merged, object.Sum(object.KindBlob, []byte("A\nb\nC\n")))
	q.Close()
	q, merged = merge()
	gittest.Must(0, f.commit(q, Update{trunk, ours, merged}))
	q.Close()
	f.check(t)
}

func TestNothingThatLeadsToALostObjectIsTrusted(t *testing.T) {
	t.Parallel()
	for lost := range 6 {
		f := newFixture(t)
		q := f.NewQuarantine()
		tip := putCommit(q, "second", putCommit(q, "first", f.advance(trunk)))
		tag := q.Put(object.KindTag, []byte("object "+tip.String()+"\ntype commit\ntag v1\ntagger Test <test@example.com> 1 +0000\n\nOne\n"))
		entering := gittest.Must(q.reach(t.Context(), []Update{{New: tag}})).fresh
		f.cutPower(q, tag, entering[lost])
		if err := f.commit(nil, Update{Ref: "refs/tags/v1", New: tag}); !object.IsMissing(err) {
			t.Errorf("without object %d, a transaction gave %v", lost, err)
		}
		if !slices.ContainsFunc(entering, f.objects.Has) {
			t.Errorf("without object %d, even those that are whole were dropped", lost)
		}
		f.check(t)
	}
}

func TestADamagedHistoryLosesNothingMore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first, second := f.advance(trunk), f.advance(trunk)
	f.cutPower(f.NewQuarantine(), second, gittest.Must(object.TreeOf(f, first)))
	if err := f.commit(nil); !f.objects.Has(first) || !f.objects.Has(second) || !errors.Is(err, errUnrepaired) {
		t.Errorf("a commit is gone, or a transaction gave %v", err)
	}
	// A home asks this before it blames a peer's work for a refusal, and drops it for good.
	if f.Writable() == nil {
		t.Error("the repository claims to be writable")
	}
}

func TestAPackEntersAfterAllThatItPointsTo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := f.NewQuarantine()
	defer q.Close()
	root := putCommit(q, "root")
	gittest.Must(0, q.spill())
	tip := root
	for range maxLooseObjects {
		tip = putCommit(q, NewID(), tip)
	}
	gittest.Must(0, f.commit(q, Update{Ref: trunk, New: tip}))
	if packs, _ := f.objects.Counts(); packs != 1 || !f.objects.Packed(root) {
		t.Errorf("what %d packs point to entered beside them", packs)
	}
}

func TestAPruneThatWasCutShortIsFinishedBeforeAnythingBuildsOnIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	gone := f.advance(Heads + "gone")
	gittest.Must(0, f.commit(nil, Update{Ref: Heads + "gone", Old: gone}))
	gittest.Must(0, errors.Join(os.Remove(f.objects.LoosePath(gittest.Must(object.TreeOf(f, gone)))), os.WriteFile(f.PrivateDir(removingFile), nil, 0o600)))
	f.reopen()
	if err := f.commit(nil, Update{Ref: trunk, New: gone}); !object.IsMissing(err) {
		t.Errorf("a transaction on a commit that has no tree gave %v", err)
	}
	f.advance(trunk)
	f.check(t)
}
