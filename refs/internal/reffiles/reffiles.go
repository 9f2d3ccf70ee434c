// Package reffiles keeps a repository's refs on disk, where stock git reads them.
//
// Only the ledger's ref is synced with each transaction. The others follow as loose files, which a
// crash may tear. So from time to time a checkpoint lists the loose refs, the ledger's included, and
// a start replays only the entries after it. When many refs are loose, they move into packed-refs.
//
// Rewriting packed-refs costs more for every ref that a repository has ever closed, and only a
// rewrite can delete from it. So refs that will soon be deleted stay out of it.
//
// The checkpoint has a checksum of both files. If anyone else has rewritten one, or a crash came
// between them, the whole ledger is replayed.
package reffiles

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	packedFile       = "packed-refs"
	packedHeader     = "# pack-refs with: sorted \n"
	checkpointFile   = "bailey/checkpoint"
	checkpointHeader = "# version 1, crc32 %08x\n"

	// A start reads each loose ref from its own file, and replays each entry since the checkpoint.
	maxShortLived = 4096
	maxLongLived  = 512
	maxEntries    = 128
)

// isShortLived is true for a branch, and for the ref of an unfinished run.
func isShortLived(ref string) bool {
	return strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/bailey/active-runs/")
}

// Refs is refs in order of name.
type Refs = iter.Seq2[string, object.ID]

// Files is the refs of one repository. It is for one goroutine at a time.
type Files struct {
	dir, scratch, ledger string

	tip       object.ID
	head      string // empty if the files may differ from what is noted here
	packed    Table
	packedSum uint32
	packedAt  time.Time
	loose     map[string]object.ID
	entries   int // since the checkpoint
}

// New manages the refs in a git directory. ledger names the ref that is the commit point.
func New(dir, scratch, ledger string) *Files {
	return &Files{dir: dir, scratch: scratch, ledger: ledger, loose: map[string]object.ID{}}
}

// Checkpoint is all refs as of some entry. Those that were loose outdate the packed ones.
type Checkpoint struct{ Packed, Loose Table }

// Load returns the ledger's tip and the last checkpoint, which is empty if it cannot be trusted.
func (f *Files) Load() (object.ID, Checkpoint, error) {
	var found Checkpoint
	f.packedAt = f.packedTime()
	packed, err := f.read(packedFile)
	listed, listedErr := f.read(checkpointFile)
	tip, tipErr := f.read(f.ledger)
	if err := errors.Join(err, listedErr, tipErr); err != nil {
		return f.tip, found, err
	}
	// After a crash the tip may be in place but not yet synced. Nobody may see it before it is.
	if err := durable.Sync(filepath.Dir(f.path(f.ledger))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f.tip, found, err
	}
	if f.packedSum = crc32.ChecksumIEEE(packed); bytes.HasPrefix(listed, f.headerOf(bodyOf(listed))) {
		found = Checkpoint{Table(bodyOf(packed)), Table(bodyOf(listed))}
		f.packed = found.Packed
	}
	if before, _, isPacked := bytes.Cut(packed, []byte(" "+f.ledger+"\n")); tip == nil && isPacked { // somebody has had git pack it
		tip = before[bytes.LastIndexByte(before, '\n')+1:]
	}
	if f.tip.UnmarshalText(bytes.TrimSpace(tip)) != nil || f.tip.IsZero() {
		return f.tip, found, fmt.Errorf("%s has no readable %s", f.dir, f.ledger)
	}
	return f.tip, found, nil
}

// packedTime is zero if there is no packed-refs.
func (f *Files) packedTime() time.Time {
	info, err := os.Stat(f.path(packedFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func bodyOf(file []byte) []byte { return file[bytes.IndexByte(file, '\n')+1:] }

func (f *Files) headerOf(loose []byte) []byte {
	return fmt.Appendf(nil, checkpointHeader, crc32.Update(f.packedSum, crc32.IEEETable, loose))
}

// Show writes refs into a throwaway git folder.
func Show(dir string, refs Refs, head string) error {
	if err := failpoint.WriteFile(filepath.Join(dir, packedFile), appendTable([]byte(packedHeader), refs)); err != nil {
		return err
	}
	return failpoint.WriteFile(filepath.Join(dir, "HEAD"), headContent(head))
}

// Resume reports whether the files already show what has moved since the refs were packed.
func (f *Files) Resume(moved map[string]object.ID, entries int, head string) bool {
	names, err := f.looseNames()
	if err != nil || !f.holds("HEAD", headContent(head)) {
		return false
	}
	for _, name := range names {
		if !f.holds(name, looseContent(moved[name])) {
			return false
		}
		f.loose[name] = moved[name]
	}
	for name, id := range moved {
		if name != f.ledger && (f.deletesPacked(name, id) || f.loose[name] != id) {
			return false
		}
	}
	f.head, f.entries = head, entries
	return true
}

// deletesPacked is true of a deletion that no loose file can show.
func (f *Files) deletesPacked(name string, id object.ID) bool {
	return id.IsZero() && !f.packed.Get(name).IsZero()
}

// StageLedger adds the commit point to a batch.
func (f *Files) StageLedger(batch *durable.Batch, tip object.ID) {
	f.tip = tip
	batch.Write(f.path(f.ledger), looseContent(tip))
}

// Follow brings the files up to date after some entries have moved refs.
func (f *Files) Follow(moved map[string]object.ID, entries int, all Refs, head string) error {
	if head != f.head || f.packedByGit() || f.mustPack(moved) || f.writeLoose(moved) != nil {
		return f.Pack(all, head)
	}
	if f.entries += entries; f.entries <= maxEntries {
		return nil
	}
	listed := maps.Clone(f.loose)
	listed[f.ledger] = f.tip
	return f.checkpoint(durable.NewBatch(f.scratch), listed)
}

// packedByGit reports whether `git pack-refs` or `git gc` has taken the loose files away.
func (f *Files) packedByGit() bool { return !f.packedTime().Equal(f.packedAt) }

func (f *Files) mustPack(moved map[string]object.ID) bool {
	longLived := len(moved)
	for name := range f.loose {
		if !isShortLived(name) {
			longLived++
		}
	}
	for name, id := range moved {
		if f.deletesPacked(name, id) {
			return true
		}
	}
	return longLived > maxLongLived || len(f.loose) > maxShortLived+maxLongLived
}

func (f *Files) checkpoint(batch *durable.Batch, loose map[string]object.ID) error {
	body := appendTable(nil, func(yield func(string, object.ID) bool) {
		for _, name := range slices.Sorted(maps.Keys(loose)) {
			if !yield(name, loose[name]) {
				return
			}
		}
	})
	batch.Write(f.path(checkpointFile), append(f.headerOf(body), body...))
	err := batch.Commit()
	if err == nil {
		f.entries = 0
	}
	return err
}

// Pack rewrites packed-refs with a checkpoint, and removes the loose refs that it makes needless.
func (f *Files) Pack(all Refs, head string) error {
	batch := durable.NewBatch(f.scratch)
	if head != f.head {
		batch.Write(f.path("HEAD"), headContent(head))
	}
	f.head = "" // if this fails, the next transaction tries again
	if f.packedByGit() {
		clear(f.loose)
	}
	stayLoose := map[string]object.ID{}
	packed := appendTable([]byte(packedHeader), func(yield func(string, object.ID) bool) {
		for name, id := range all {
			if isShortLived(name) {
				stayLoose[name] = id
			} else if !yield(name, id) {
				return
			}
		}
	})
	if len(stayLoose) > maxShortLived || f.writeLoose(stayLoose) != nil {
		clear(stayLoose)
		packed = appendTable([]byte(packedHeader), all)
	}
	f.packed, f.packedSum = Table(bodyOf(packed)), crc32.ChecksumIEEE(packed)
	batch.Write(f.path(packedFile), packed)
	if err := f.checkpoint(batch, stayLoose); err != nil {
		return err
	}
	names, err := f.looseNames()
	for _, name := range names {
		if stayLoose[name].IsZero() {
			err = errors.Join(err, f.remove(name))
		}
	}
	if err == nil {
		f.head, f.loose, f.packedAt = head, stayLoose, f.packedTime()
	}
	return err
}
