package refs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func collides(table map[string]object.ID) bool {
	for a := range table {
		for b := range table {
			if strings.HasPrefix(a, b+"/") {
				return true
			}
		}
	}
	return false
}

func TestTransactionsFollowAModel(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	names := rapid.SampledFrom([]string{Heads + "dev", Heads + "dev/x", Heads + "dev/x/y", Heads + "dev-x", Tags + "v1", Hidden + "runs/1"})
	rapid.Check(t, func(t *rapid.T) {
		f, model, seq := createIn(dir), map[string]object.ID{}, 1
		defer func() { f.Close() }()
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			q, after, stale := f.NewQuarantine(), maps.Clone(model), false
			id := putCommit(q, NewID())
			var updates []Update
			for _, name := range rapid.SliceOfNDistinct(names, 1, 3, rapid.ID).Draw(t, "refs") {
				u := Update{name, model[name], id}
				switch after[name] = id; rapid.SampledFrom([]string{"move", "delete", "move", "delete", "stale"}).Draw(t, "how") {
				case "delete":
					u.New = object.ID{}
					delete(after, name)
				case "stale":
					u.Old, stale = object.ID{1}, true
				}
				updates = append(updates, u)
			}
			switch err := f.commit(q, updates...); {
			case stale != errors.Is(err, ErrStale), (stale || collides(after)) != (err != nil):
				t.Fatalf("%v gave %v", updates, err)
			case err == nil:
				model, seq = after, seq+1
			case f.objects.Has(id):
				t.Fatalf("a refused transaction let in its commit")
			}
			switch rapid.SampledFrom([]string{"nothing", "pack", "checkpoint"}).Draw(t, "upkeep") {
			case "pack":
				gittest.Must(0, f.files.Pack(f.Snapshot().all(), trunk))
			case "checkpoint":
				gittest.Must(0, f.files.Follow(nil, 1000, f.Snapshot().all(), trunk))
			}
			f.checkRefs(t)
			if rapid.Bool().Draw(t, "restart") {
				f.reopen()
			}
			for name := range f.Snapshot().Under(Heads + "dev/") {
				if !strings.HasPrefix(name, Heads+"dev/") || f.Snapshot().Get(name) != model[name] {
					t.Fatalf("%s is listed wrongly", name)
				}
			}
			got := f.table()
			delete(got, LedgerRef)
			delete(got, signersRef)
			if !maps.Equal(got, model) || f.Snapshot().Seq() != seq {
				t.Fatalf("entry %d has %v, want entry %d with %v", f.Snapshot().Seq(), got, seq, model)
			}
		}
		f.check(t)
	})
}

func TestTransactionsThatAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tip, at := f.advance(trunk), f.Snapshot()
	many := make([]Update, 80_000)
	for i := range many {
		many[i] = Update{Ref: fmt.Sprintf("%s%0230d", Tags, i), New: tip}
	}
	for cause, tx := range map[string]Transaction{
		"changed meanwhile":    {Assumes: map[string]object.ID{trunk: {}}},
		"may not update":       {Updates: []Update{{LedgerRef, at.Get(LedgerRef), tip}}},
		"not twice":            {Updates: []Update{{Ref: Tags + "a", New: tip}, {Ref: Tags + "a", New: tip}}},
		"bad ref name":         {Updates: []Update{{Ref: "refs/../config", New: tip}}},
		"control character":    {Trunk: "a\nb"},
		"is missing":           {Updates: []Update{{Ref: Tags + "a", New: object.ID{1}}}},
		"past the limit of 24": {Updates: many},
	} {
		if _, err := f.Commit(t.Context(), tx); err == nil || !strings.Contains(err.Error(), cause) || f.Snapshot() != at {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	f.Close()
	if err := f.commit(nil); !errors.Is(err, errClosed) {
		t.Errorf("a closed repository gave %v", err)
	}
}

func TestOpeningRepairsTheRefsOnDisk(t *testing.T) {
	t.Parallel()
	write := func(name, content string) func(*fixture) {
		return func(f *fixture) { gittest.Must(0, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600)) }
	}
	remove := func(name string) func(*fixture) {
		return func(f *fixture) { gittest.Must(0, os.Remove(filepath.Join(f.dir, name))) }
	}
	for name, damage := range map[string]func(*fixture){
		"nothing wrong":    func(*fixture) {},
		"lost ref":         remove(trunk),
		"empty ref":        write(trunk, ""),
		"deleted ref":      write(Heads+"gone", object.EmptyTree.String()+"\n"),
		"lost HEAD":        remove("HEAD"),
		"lost packed refs": remove("packed-refs"),
		"bad packed refs":  write("packed-refs", "# pack-refs with: sorted \n"+object.EmptyTree.String()+" refs/tags/x\n"),
		"no checkpoint":    remove("bailey/checkpoint"),
		"bad checkpoint":   write("bailey/checkpoint", "# version 1, crc32 00000000\n"+object.EmptyTree.String()+" refs/heads/x\n"),
		"packed by git":    func(f *fixture) { f.git.Git(t, "", "pack-refs", "--all") },
		"checkpoint ahead of the ledger": func(f *fixture) {
			at := f.Snapshot()
			f.advance(trunk)
			gittest.Must(0, f.files.Pack(f.Snapshot().all(), trunk))
			write(LedgerRef, at.Get(LedgerRef).String()+"\n")(f)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.advance(Hidden + "runs/1")
			gittest.Must(0, f.files.Pack(f.Snapshot().all(), trunk))
			f.advance(trunk)
			want := f.table()
			damage(f)
			write(scratchDir+"/left-by-a-crash", "")(f)
			if f.reopen(); !maps.Equal(f.table(), want) {
				t.Errorf("got %v, want %v", f.table(), want)
			}
			f.advance(trunk)
			f.check(t)
		})
	}
}

func TestTheRefsOnDiskFollowAfterGitHasPackedThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.advance(trunk)
	gone := f.advance(Heads + "gone")
	f.git.Git(t, "", "pack-refs", "--all")
	gittest.Must(0, os.Chtimes(filepath.Join(f.dir, "packed-refs"), time.Time{}, time.Now().Add(time.Hour))) // whatever the grain of the disk's clock
	gittest.Must(0, f.commit(nil, Update{Ref: Heads + "gone", Old: gone}))
	f.check(t)
}

func TestOpeningReadsOnlyTheEntriesSinceTheCheckpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range 150 {
		gittest.Must(0, f.commit(nil))
		if i%50 == 0 {
			f.reopen() // restarts must not put off the checkpoint
		}
	}
	gittest.Must(0, os.Remove(f.objects.LoosePath(f.Snapshot().RepoID())))
	if f.reopen(); f.Snapshot().Seq() != 151 {
		t.Errorf("opened at entry %d", f.Snapshot().Seq())
	}
}

func TestOpenWorkComesAndGoesWithoutRewritingWhatIsClosed(t *testing.T) {
	t.Parallel()
	f, passing := newFixture(t), []string{Heads + "dev", Hidden + "active-runs/1"}
	for _, name := range append(passing, Hidden+"runs/1") {
		f.advance(name)
	}
	gittest.Must(0, f.files.Pack(f.Snapshot().all(), trunk))
	packed := gittest.Must(os.ReadFile(filepath.Join(f.dir, "packed-refs")))
	gittest.Must(0, f.files.Follow(nil, 1000, f.Snapshot().all(), trunk))
	for _, name := range passing {
		f.reopen()
		gittest.Must(0, f.commit(nil, Update{Ref: name, Old: f.Snapshot().Get(name)}))
	}
	if f.reopen(); !bytes.Equal(packed, gittest.Must(os.ReadFile(filepath.Join(f.dir, "packed-refs")))) {
		t.Error("packed-refs was rewritten")
	}
	f.check(t)
}

func TestADeletedBranchStaysDeletedThoughItsFileWasLost(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tip := f.advance(Heads + "dev")
	gittest.Must(0, os.Remove(filepath.Join(f.dir, Heads, "dev")))
	gittest.Must(0, f.commit(nil, Update{Ref: Heads + "dev", Old: tip}))
	gittest.Must(0, f.files.Follow(nil, 1000, f.Snapshot().all(), trunk))
	if f.reopen(); !f.Snapshot().Get(Heads + "dev").IsZero() {
		t.Error("the branch came back")
	}
}

func TestManyBranchesArePacked(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tip, many := f.advance(trunk), make([]Update, 5000)
	for i := range many {
		many[i] = Update{Ref: fmt.Sprint(Heads, i), New: tip}
	}
	gittest.Must(0, f.commit(nil, many...))
	if loose, _ := os.ReadDir(filepath.Join(f.dir, Heads)); len(loose) > 0 {
		t.Errorf("%d branches are loose", len(loose))
	}
	gittest.Must(0, f.commit(nil, Update{Ref: many[0].Ref, Old: tip}))
	f.reopen()
	f.checkRefs(t)
}

func TestANewerLedgerIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	q := f.NewQuarantine()
	message := gittest.Must(RecordMessage("From the future", Entry{Version: ledgerVersion + 1}))
	entry := gittest.Must(q.PutCommit(ForgeSigner(forgeKey), object.Commit{Tree: object.EmptyTree, Message: message}))
	gittest.Must(0, f.commit(q, Update{Ref: Hidden + "future", New: entry}))
	f.Close()
	f.git.Git(t, "", "update-ref", LedgerRef, entry.String())
	if _, err := testStorage().Open(f.dir); fault.KindOf(err) != fault.Conflict || !strings.Contains(err.Error(), "upgrade bailey") {
		t.Errorf("got %v", err)
	}
}
