// Package reffiles keeps a repository's refs on disk, where stock git reads them.
//
// Only the ledger's ref is synced with each transaction. The others follow as loose files, and
// are gathered into packed-refs from time to time. That checkpoint includes the ledger's ref, so
// it says which entries are still to be replayed after a crash. A checksum in its header shows
// whether anyone else has rewritten it, in which case the whole ledger is replayed.
package reffiles

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	packedFile = "packed-refs"
	// headerFormat ends in a trait that git does not know, so git ignores it, and drops it in a rewrite.
	headerFormat = "# pack-refs with: sorted bailey-crc32=%08x \n"

	// Git reads each loose ref from its own file, and a restart replays each entry since the checkpoint.
	maxLoose   = 256
	maxEntries = 128
)

// Files is the refs of one repository. It is for one goroutine at a time.
type Files struct {
	dir, scratch, ledger string

	head    string
	packed  Table
	loose   map[string]bool
	entries int // since the checkpoint
}

// New manages the refs in a git directory. ledger names the ref that is the commit point.
func New(dir, scratch, ledger string) *Files {
	return &Files{dir: dir, scratch: scratch, ledger: ledger, loose: map[string]bool{}}
}

// Load returns the ledger's tip and the last checkpoint, which is empty if it cannot be trusted.
func (f *Files) Load() (tip object.ID, checkpoint Table, err error) {
	packed, err := f.read(packedFile)
	loose, looseErr := f.read(f.ledger)
	// After a crash the tip may be in place and not yet on the disk. Nobody may see it before it is.
	if err := cmp.Or(err, looseErr, durable.Sync(filepath.Dir(f.path(f.ledger)))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return tip, "", err
	}
	if body := bodyOf(packed); bytes.HasPrefix(packed, header(body)) {
		f.packed = Table(body)
	}
	digits := bytes.TrimSpace(loose)
	if loose == nil { // somebody has had git pack it
		if before, _, found := bytes.Cut(packed, []byte(" "+f.ledger+"\n")); found {
			digits = before[bytes.LastIndexByte(before, '\n')+1:]
		}
	}
	if tip.UnmarshalText(digits) != nil || tip.IsZero() {
		return tip, "", fmt.Errorf("%s has no readable %s", f.dir, f.ledger)
	}
	return tip, f.packed, nil
}

func bodyOf(packed []byte) []byte { return packed[bytes.IndexByte(packed, '\n')+1:] }

func (f *Files) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (f *Files) path(name string) string { return filepath.Join(f.dir, name) }

func header(body []byte) []byte { return fmt.Appendf(nil, headerFormat, crc32.ChecksumIEEE(body)) }

func encode(refs iter.Seq2[string, object.ID]) []byte {
	out := header(nil)
	start := len(out)
	for name, id := range refs {
		out = append(hex.AppendEncode(out, id[:]), ' ')
		out = append(append(out, name...), '\n')
	}
	copy(out, header(out[start:]))
	return out
}

func headContent(target string) []byte { return []byte("ref: " + target + "\n") }

func looseContent(id object.ID) []byte { return []byte(id.String() + "\n") }

// Show writes refs into a throwaway git folder.
func Show(dir string, refs iter.Seq2[string, object.ID], head string) error {
	return cmp.Or(failpoint.WriteFile(filepath.Join(dir, packedFile), encode(refs)), failpoint.WriteFile(filepath.Join(dir, "HEAD"), headContent(head)))
}

// Resume reports whether the files already show what the entries since the checkpoint have moved.
func (f *Files) Resume(moved map[string]object.ID, entries int, head string) bool {
	holds := func(name string, want []byte) bool {
		content, _ := f.read(name)
		return bytes.Equal(content, want)
	}
	loose, err := f.looseRefs()
	if err != nil || !holds("HEAD", headContent(head)) {
		return false
	}
	for _, name := range loose {
		if f.loose[name] = true; !holds(name, looseContent(moved[name])) {
			return false
		}
	}
	for name, id := range moved {
		if f.needsCheckpoint(name, id) || (!id.IsZero() && !f.loose[name]) {
			return false
		}
	}
	f.head, f.entries = head, entries
	return true
}

// needsCheckpoint is true of a deletion that no loose file can show.
func (f *Files) needsCheckpoint(name string, id object.ID) bool {
	return id.IsZero() && !f.packed.Get(name).IsZero()
}

// StageLedger adds the commit point to a batch.
func (f *Files) StageLedger(batch *durable.Batch, tip object.ID) {
	batch.Write(f.path(f.ledger), looseContent(tip))
}

// Follow brings the files up to date after some entries have moved refs. all is every ref, in order.
func (f *Files) Follow(moved map[string]object.ID, entries int, all iter.Seq2[string, object.ID], head string) error {
	f.entries += entries
	due := f.entries > maxEntries || len(f.loose)+len(moved) > maxLoose || head != f.head
	for name, id := range moved {
		due = due || f.needsCheckpoint(name, id)
	}
	if due || f.writeLoose(moved) != nil {
		return f.Checkpoint(all, head)
	}
	return nil
}

func (f *Files) writeLoose(moved map[string]object.ID) error {
	temp := filepath.Join(f.scratch, "ref")
	for name, id := range moved {
		if id.IsZero() {
			if err := f.remove(name); err != nil {
				return err
			}
			continue
		}
		err := errors.Join(failpoint.WriteFile(temp, looseContent(id)), os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
		if err == nil {
			err = failpoint.Rename(temp, f.path(name))
		}
		if err != nil {
			return err
		}
		f.loose[name] = true
	}
	return nil
}

// remove also removes the folders that it empties, which could stand in the way of a ref.
func (f *Files) remove(name string) error {
	if err := failpoint.Remove(f.path(name)); err != nil {
		return err
	}
	delete(f.loose, name)
	for dir := filepath.Dir(name); strings.Count(dir, "/") > 1 && os.Remove(f.path(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// Checkpoint writes every ref into packed-refs, and removes the loose ones.
func (f *Files) Checkpoint(all iter.Seq2[string, object.ID], head string) error {
	batch := durable.NewBatch(f.scratch)
	if head != f.head {
		batch.Write(f.path("HEAD"), headContent(head))
	}
	f.head = "" // if this fails, the next transaction tries again
	packed := encode(all)
	batch.Write(f.path(packedFile), packed)
	if err := batch.Commit(); err != nil {
		return err
	}
	f.packed = Table(bodyOf(packed))
	loose, err := f.looseRefs()
	for _, name := range loose {
		err = errors.Join(err, f.remove(name))
	}
	if err == nil {
		f.head, f.entries = head, 0
		clear(f.loose)
	}
	return err
}

func (f *Files) looseRefs() (names []string, err error) {
	err = filepath.WalkDir(f.path("refs"), func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, f.dir+"/"); err == nil && !entry.IsDir() && name != f.ledger {
			names = append(names, name)
		}
		return err
	})
	return names, err
}
