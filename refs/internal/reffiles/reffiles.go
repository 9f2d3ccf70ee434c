// Package reffiles keeps a repository's refs on disk, where stock git reads them.
//
// Only the ledger's ref is synced with each transaction. The others follow as loose files, and
// are gathered into packed-refs from time to time. That checkpoint includes the ledger's ref, so
// it says which entries are still to be replayed after a crash. A checksum beside it shows
// whether anyone else has rewritten it, in which case the whole ledger is replayed.
package reffiles

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	packedFile   = "packed-refs"
	checksumFile = "bailey/packed-refs.sha256"

	// Git reads each loose ref from its own file, and a restart replays each write since the checkpoint.
	writesPerCheckpoint = 256
)

// Files is the refs of one repository. It is for one goroutine at a time.
type Files struct {
	dir, scratch, ledger string

	head   string
	packed map[string]bool // refs that only a checkpoint can delete; hidden refs are never deleted one by one
	writes int
}

// New manages the refs in a git directory. ledger names the ref that is the commit point.
func New(dir, scratch, ledger string) *Files {
	return &Files{dir: dir, scratch: scratch, ledger: ledger}
}

// Load returns the ledger's tip and the last checkpoint, which is empty if it cannot be trusted.
func (f *Files) Load() (tip object.ID, checkpoint map[string]object.ID, err error) {
	packed, err := f.read(packedFile)
	checksum, checksumErr := f.read(checksumFile)
	loose, looseErr := f.read(f.ledger)
	if err := errors.Join(err, checksumErr, looseErr); err != nil {
		return tip, nil, err
	}
	checkpoint = map[string]object.ID{}
	for line := range strings.Lines(string(packed)) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if id, err := object.ParseID(digits); err == nil {
			checkpoint[name] = id
			f.notePacked(name)
		}
	}
	if tip = checkpoint[f.ledger]; loose != nil {
		tip, _ = object.ParseID(string(bytes.TrimSpace(loose)))
	}
	if tip.IsZero() {
		return tip, nil, fmt.Errorf("%s has no readable %s", f.dir, f.ledger)
	}
	if !bytes.Equal(checksum, checksumOf(packed)) {
		checkpoint = nil
	}
	return tip, checkpoint, nil
}

func (f *Files) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (f *Files) path(name string) string { return filepath.Join(f.dir, name) }

func (f *Files) notePacked(name string) {
	if f.packed == nil {
		f.packed = map[string]bool{}
	}
	if !f.hidden(name) {
		f.packed[name] = true
	}
}

func (f *Files) hidden(name string) bool {
	return strings.HasPrefix(name, f.ledger[:strings.LastIndexByte(f.ledger, '/')+1])
}

func checksumOf(packed []byte) []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256(packed)) }

func headContent(target string) []byte { return []byte("ref: " + target + "\n") }

// Tidy reports whether HEAD is right and no loose ref shadows the checkpoint.
func (f *Files) Tidy(head string) bool {
	content, _ := f.read("HEAD")
	loose, err := f.looseRefs()
	f.head = head
	return err == nil && len(loose) == 0 && bytes.Equal(content, headContent(head))
}

// StageLedger adds the commit point to a batch.
func (f *Files) StageLedger(batch *durable.Batch, tip object.ID) {
	batch.Write(f.path(f.ledger), []byte(tip.String()+"\n"))
}

// Follow brings the files up to date after refs have moved. all is every ref, in order.
func (f *Files) Follow(moved map[string]object.ID, all iter.Seq2[string, object.ID], head string) error {
	f.writes += max(len(moved), 1)
	due := f.writes > writesPerCheckpoint || head != f.head
	for name, id := range moved {
		due = due || (id.IsZero() && (f.packed[name] || f.hidden(name)))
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
		err := errors.Join(os.WriteFile(temp, []byte(id.String()+"\n"), 0o600), os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
		if err == nil {
			err = os.Rename(temp, f.path(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove also removes the folders that it empties, which could stand in the way of a ref.
func (f *Files) remove(name string) error {
	if err := os.Remove(f.path(name)); err != nil {
		return err
	}
	for dir := filepath.Dir(name); strings.Count(dir, "/") > 1 && os.Remove(f.path(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// Checkpoint writes every ref into packed-refs, and removes the loose ones.
func (f *Files) Checkpoint(all iter.Seq2[string, object.ID], head string) error {
	f.writes = writesPerCheckpoint // if this fails, the next transaction tries again
	f.packed = nil
	packed := []byte("# pack-refs with: sorted \n")
	for name, id := range all {
		packed = fmt.Appendf(packed, "%s %s\n", id, name)
		f.notePacked(name)
	}
	batch := durable.NewBatch(f.scratch)
	batch.Write(f.path(packedFile), packed)
	batch.Write(f.path(checksumFile), checksumOf(packed))
	batch.Write(f.path("HEAD"), headContent(head))
	if err := batch.Commit(); err != nil {
		return err
	}
	loose, err := f.looseRefs()
	for _, name := range loose {
		err = errors.Join(err, f.remove(name))
	}
	if err == nil {
		f.head, f.writes = head, 0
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
