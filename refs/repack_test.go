package refs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

func (f *fixture) repackKeepingAll(t *testing.T) {
	t.Helper()
	before := f.git.Git(t, "", "cat-file", "--batch-all-objects", "--batch-check")
	gittest.Must(0, f.Maintenance.Repack(t.Context()))
	if f.git.Git(t, "", "cat-file", "--batch-all-objects", "--batch-check") != before || gittest.Must(f.Maintenance.RepackDue()) {
		t.Fatal("the repack changed the objects, or is still due")
	}
	if counts := f.git.Git(t, "", "count-objects", "-v"); !strings.HasPrefix(counts, "count: 0\n") || !strings.Contains(counts, "\ngarbage: 0\n") {
		t.Fatalf("files are left:\n%s", counts)
	}
	if level, want := f.objects.Generation(f.Snapshot().TrunkTip()), len(f.git.IDs(t, "", "rev-list", "main")); int(level) != want {
		t.Fatalf("the commit graph has the trunk's tip at level %d, want %d", level, want)
	}
	f.check(t)
}

func TestRepack(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	f.push(t, source, 2)
	gittest.Must(0, f.commit(nil, Update{Ref: Heads + "gone", Old: f.advance(Heads + "gone")}))
	if gittest.Must(f.Maintenance.RepackDue()) {
		t.Error("a small repository is due")
	}
	f.repackKeepingAll(t)
	f.repackKeepingAll(t) // which makes the same pack again

	for range 2 {
		if f.push(t, source, minGrowth/3+1); !gittest.Must(f.Maintenance.RepackDue()) {
			t.Error("a grown repository is not due")
		}
		gittest.Must(0, os.WriteFile(filepath.Join(f.dir, "objects/pack/pack-left-by-a-crash.pack"), nil, 0o600))
		f.repackKeepingAll(t)
		cloned := slices.DeleteFunc(f.objects.Packs(), func(pack *odb.Pack) bool { return !hasBitmap(pack) })
		if want := len(f.git.IDs(t, "", "rev-list", "--objects", "main")); len(cloned) != 1 || cloned[0].Count() != want {
			t.Fatalf("%d packs have a bitmap; want one, with just the %d objects of a clone", len(cloned), want)
		}
		f.git.Git(t, "", "rev-list", "--test-bitmap", "main")
	}

	f.push(t, source, 40)
	f.repackKeepingAll(t)
	if packs := f.objects.Packs(); len(packs) != 2 || !slices.ContainsFunc(packs, hasBitmap) {
		t.Errorf("a small repack left %d packs, or lost the bitmap", len(packs))
	}
	if f.Close(); !errors.Is(f.Maintenance.Repack(t.Context()), errClosed) {
		t.Error("a closed repository was repacked")
	}
}

func TestSmallestLeavesADoublingSeries(t *testing.T) {
	for merged, sizes := range [][]int64{{1, 2, 6, 100}, {0, 5}, {5, 5, 100}, {100, 4, 1, 2, 1000}} {
		var packs []*odb.Pack
		for _, size := range sizes {
			packs = append(packs, &odb.Pack{Size: size * smallPack})
		}
		if got := len(smallest(packs)); got != merged {
			t.Errorf("of %v, %d are merged, want %d", sizes, got, merged)
		}
	}
}

func TestRepackBesidePushesClonesAndReaders(t *testing.T) {
	t.Parallel()
	f, source := newFixture(t), gittest.Init(t, t.TempDir())
	f.push(t, source, 2)
	var done atomic.Bool
	var busy sync.WaitGroup
	for _, work := range []func(tip object.ID) error{
		func(object.ID) error { return f.Maintenance.Repack(context.Background()) },
		func(tip object.ID) error {
			request := "0012command=fetch\n00010032want " + tip.String() + "\n0009done\n0000"
			return f.UploadPack(context.Background(), 2, true, strings.NewReader(request), io.Discard)
		},
		func(tip object.ID) error {
			file, err := object.Lookup(f, gittest.Must(object.TreeOf(f, tip)), "file0")
			if !f.objects.Has(tip) {
				return &object.MissingError{ID: tip}
			}
			return errors.Join(err, gittest.Must(f.Open(file.ID)).Close())
		},
	} {
		busy.Go(func() {
			for !done.Load() {
				if err := work(f.Snapshot().TrunkTip()); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for round := range proof.Pick(9, 150) {
		f.push(t, source, []int{1, 5, 150}[round%3])
	}
	done.Store(true)
	busy.Wait()
	f.check(t)
}

// A handover and a new epoch do not pass the Jailer, which keeps other transactions away from a prune.
func TestAPruneKeepsTheEntriesThatAreWrittenMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeMu.Lock()
	w := f.newWriter()
	gittest.Must(0, errors.Join(w.add(&pending{Transaction: Transaction{Kind: "test", Actor: admin, Objects: f.NewQuarantine()}, admitted: &admission{}}), w.commit()))
	pruned := make(chan error)
	go func() { pruned <- f.Maintenance.Prune(t.Context()) }()
	time.Sleep(100 * time.Millisecond) // in which a prune that does not wait reads the refs
	f.current.Store(w.after)
	f.writeMu.Unlock()
	gittest.Must(0, <-pruned)
	f.advance(trunk)
	f.check(t)
}

func TestARepackGoesOnWithoutADamagedPackAndNamesIt(t *testing.T) {
	t.Parallel()
	for _, reached := range []bool{true, false} {
		f, source := newFixture(t), gittest.Init(t, t.TempDir())
		f.push(t, source, 40)
		damaged := f.objects.Packs()[0].Base + ".pack"
		if !reached {
			blob := f.git.Git(t, "nothing leads to this", "hash-object", "-w", "--stdin")
			prefix := filepath.Join(f.dir, "objects/pack/pack")
			damaged = prefix + "-" + strings.TrimSpace(f.git.Git(t, blob, "pack-objects", prefix)) + ".pack"
			f.git.Git(t, "", "prune-packed")
		}
		f.push(t, source, minGrowth/3+1)
		content := gittest.Must(os.ReadFile(damaged))
		content[len(content)-25] ^= 0xff // in the last object
		gittest.Must(0, errors.Join(os.Chmod(damaged, 0o600), os.WriteFile(damaged, content, 0o600)))

		if err := f.Maintenance.Repack(t.Context()); err == nil || !strings.Contains(err.Error(), filepath.Base(damaged)+" is damaged") {
			t.Errorf("reached %v: the repack gave %v", reached, err)
		}
		packs := f.objects.Packs()
		if due := gittest.Must(f.Maintenance.RepackDue()); due || slices.ContainsFunc(packs, hasBitmap) == reached || len(gittest.Must(f.objects.AllLoose())) > 0 {
			t.Errorf("reached %v: there are %d packs, and a repack is due: %v", reached, len(packs), due)
		}
		gittest.Must(0, f.Maintenance.Repack(t.Context()))
		if !slices.Equal(gittest.Must(os.ReadFile(damaged)), content) {
			t.Error("the damaged pack has changed")
		}
	}
}
