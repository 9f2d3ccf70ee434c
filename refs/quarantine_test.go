package refs

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
)

func TestOnlyWhatTheUpdatesReachEnters(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	for _, commits := range []int{2, maxLooseObjects} { // as loose objects, and as a pack
		source.Grow(t, commits)
		stowaway := source.IDs(t, fmt.Sprint("unjudged ", commits), "hash-object", "-w", "--stdin")[0]
		q, update := f.receive(t, source, stowaway)
		if !q.holds(stowaway) || f.objects.Has(update.New) {
			t.Fatal("the objects are not in quarantine")
		}
		gittest.Must(0, f.commit(q, update))
		q.Close()
		if _, _, err := f.Stat(stowaway); !object.IsMissing(err) {
			t.Errorf("after %d commits, the stowaway gave %v", commits, err)
		}
	}
	f.check(t)
}

func TestObjectsEnterAfterAllThatTheyPointTo(t *testing.T) {
	t.Parallel()
	q := newFixture(t).NewQuarantine()
	root := putCommit(q, "root")
	left := putCommit(q, "left", root)
	tip := putCommit(q, "merge", root, putCommit(q, "right", left), left)
	order := gittest.Must(q.reach(t.Context(), []Update{{Ref: trunk, New: tip}})).fresh
	for i, id := range order {
		if c, err := object.ReadCommit(q, id); err == nil {
			file := gittest.Must(object.Lookup(q, c.Tree, "file"))
			if slices.ContainsFunc(append(c.Parents, c.Tree, file.ID), func(link object.ID) bool { return !slices.Contains(order[:i], link) }) {
				t.Errorf("commit %d of %v is too early", i, order)
			}
		}
	}
	if len(order) != 12 {
		t.Errorf("%d objects enter, want 12", len(order))
	}
}

func TestManyMadeObjectsEnterAsOnePack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := f.NewQuarantine()
	var tip object.ID
	for i := range maxLooseObjects {
		tip = putCommit(q, fmt.Sprint(i), tip)
	}
	gittest.Must(0, f.commit(q, Update{Ref: Hidden + "memory/1", New: tip}))
	q.Close()
	if packs, objects := f.objects.Counts(); packs != 1 || objects != 3*maxLooseObjects {
		t.Errorf("%d packs hold %d objects", packs, objects)
	}
	f.check(t)
}

func TestKeptObjectsSurviveOutsideTheRepository(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	f.push(t, source, 6)
	source.Grow(t, 1)
	q, update := f.receive(t, source)
	update.New = putCommit(q, "made by the forge", update.New)
	path := f.PrivateDir("held/1")
	gittest.Must(0, q.Keep(path))
	q.Close()
	if f.reopen(); f.objects.Has(update.New) {
		t.Fatal("a kept object entered")
	}
	kept := gittest.Must(f.OpenKept(path))
	defer kept.Close()
	gittest.Must(0, f.commit(kept, update))
	f.check(t)
}

func TestEveryDefectIsListed(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	source.Grow(t, 1)
	blob := source.IDs(t, "", "rev-parse", "main:file0")[0]
	var want []object.ID
	for _, name := range []string{".git", ".."} {
		want = append(want, source.IDs(t, "100644 "+name+"\x00"+string(blob[:]), "hash-object", "-w", "-t", "tree", "--literally", "--stdin")...)
	}
	q, _ := f.receive(t, source, want...)
	defer q.Close()
	for _, id := range want {
		if !slices.ContainsFunc(q.Defects(), func(d Defect) bool { return d.Object == id && strings.HasPrefix(d.Problem, "hasDot") }) {
			t.Errorf("%s is not among %v", id, q.Defects())
		}
	}
}

func TestAPackMayNotHoldAnObjectTwice(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	f.push(t, source, 1)
	single := source.Git(t, source.IDs(t, "", "rev-parse", "main:file0")[0].String()+"\n", "pack-objects", "--stdout")
	entry := single[12 : len(single)-sha1.Size]
	pack := []byte("PACK\x00\x00\x00\x02\x00\x00\x00\x02" + entry + entry)
	sum := sha1.Sum(pack)
	q := f.NewQuarantine()
	defer q.Close()
	if err := q.Receive(t.Context(), bytes.NewReader(append(pack, sum[:]...))); err == nil || !strings.Contains(err.Error(), "twice") {
		t.Errorf("got %v, and the defects %v", err, q.Defects())
	}
}

func TestAnOldOddityThatIsSentAgainLeavesOnlyItsPack(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	odd := source.IDs(t, "tree "+source.IDs(t, "", "mktree")[0].String()+"\nauthor Nobody 1 +0000\ncommitter Nobody 1 +0000\n\nOdd\n", "hash-object", "-w", "-t", "commit", "--literally", "--stdin")[0]
	pack := source.Git(t, odd.String()+"\n", "pack-objects", "--revs", "--stdout")
	imported, again := f.NewQuarantine(), f.NewQuarantine()
	defer imported.Close()
	defer again.Close()
	gittest.Must(0, imported.ReceiveImport(t.Context(), strings.NewReader(pack)))
	gittest.Must(0, f.commit(imported, Update{Ref: trunk, New: odd}))
	gittest.Must(0, again.Receive(t.Context(), strings.NewReader(pack)))
	if files := gittest.Must(filepath.Glob(again.path + "/pack/*")); len(again.Defects()) > 0 || len(slices.DeleteFunc(files, func(path string) bool { return strings.HasSuffix(path, ".rev") })) != 2 {
		t.Errorf("it left %q, and the defects %v", files, again.Defects())
	}
}

func TestMergeNamesItsConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := f.NewQuarantine()
	defer q.Close()
	base := putCommit(q, "a\nb\nc\n")
	ours := putCommit(q, "A\nb\nc\n", base)
	want := gittest.Must(object.TreeOf(q, putCommit(q, "A\nb\nC\n")))
	if tree, conflicts, err := q.Merge(t.Context(), ours, putCommit(q, "a\nb\nC\n", base), ours); tree != want || conflicts != nil || err != nil {
		t.Errorf("a clean merge gave %s, %v, %v", tree, conflicts, err)
	}
	if _, conflicts, err := q.Merge(t.Context(), ours, putCommit(q, "x\nb\nc\n", base), ours); !slices.Equal(conflicts, []string{"file"}) || err != nil {
		t.Errorf("a conflict gave %v, %v", conflicts, err)
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first, second := f.advance(trunk), f.advance(trunk)
	for revision, want := range map[string]object.ID{
		"main": second, "HEAD": second, trunk: second, "main~": first, "HEAD^1": first, first.Short(): first, first.String(): first,
		"main~2": {}, "": {}, "--all": {}, LedgerRef: {}, "main:file": {}, "main\nmain": {}, object.EmptyTree.String(): {},
	} {
		if got, err := f.Resolve(t.Context(), f.Snapshot(), revision); got != want || (err != nil) != want.IsZero() {
			t.Errorf("%q is %s, %v", revision, got, err)
		}
	}
}

func TestHistoryThatIsSentAgainIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	f.push(t, source, 2*maxLooseObjects)
	_, before := f.objects.Counts()
	source.Grow(t, 1)
	q := f.NewQuarantine()
	gittest.Must(0, q.Receive(t.Context(), strings.NewReader(source.Git(t, "main\n", "pack-objects", "--revs", "--stdout"))))
	gittest.Must(0, f.commit(q, Update{Ref: Heads + "work", New: source.IDs(t, "", "rev-parse", "main")[0]}))
	q.Close()
	if _, packed := f.objects.Counts(); packed != before {
		t.Errorf("the packs had %d objects, and have %d", before, packed)
	}
	f.check(t)
}
