// Package durable is the one way to write a file that must survive a power cut.
//
// A file is written under a scratch name, synced, renamed into place, and then its folder is
// synced. A [Batch] does that for many files at once, so that they share the waits for the disk.
package durable

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"golang.org/x/sync/errgroup"
)

const parallelSyncs = 16

// ErrUncertain means that files are in place, but may not be on the disk. Trying again proves
// nothing, since a kernel reports a failed write only once.
var ErrUncertain = errors.New("the disk did not confirm a write")

// A Batch puts files in place in stages. No file of a stage is visible before all files of
// the earlier stages are on the disk.
type Batch struct {
	scratch  string
	marker   string
	readable bool
	stages   []*stage
}

type stage struct {
	files []*file
	dirs  map[string]struct{}
}

type file struct {
	path     string
	data     []byte
	source   string // an existing file to link, in place of data
	temp     string
	readable bool
}

// NewBatch keeps unfinished files in scratch, which must be on the same file system as their paths.
func NewBatch(scratch string) *Batch {
	b := &Batch{scratch: scratch}
	b.Then()
	return b
}

// NewReadableBatch is [NewBatch] for files that any user may read, and whose own folders any user may list.
// A private folder above those must keep others out.
func NewReadableBatch(scratch string) *Batch {
	b := NewBatch(scratch)
	b.readable = true
	return b
}

// WriteFile replaces one file. Only its owner can read it.
func WriteFile(path string, data []byte) error {
	b := NewBatch(filepath.Dir(path))
	b.Write(path, data)
	return b.Commit()
}

// Write adds a file, and its folder if that is missing.
func (b *Batch) Write(path string, data []byte) { b.add(&file{path: path, data: data}) }

// Link adds a second name for a file that may not have been synced yet.
func (b *Batch) Link(source, path string) { b.add(&file{path: path, source: source}) }

// Confirm makes sure that a file which is already in place stays there.
func (b *Batch) Confirm(path string) {
	b.stages[len(b.stages)-1].dirs[filepath.Dir(path)] = struct{}{}
}

// Marker names an empty file that exists during Commit. If it is there after a power cut, a stage may be incomplete.
func (b *Batch) Marker(path string) { b.marker = path }

// Then starts the next stage.
func (b *Batch) Then() { b.stages = append(b.stages, &stage{dirs: map[string]struct{}{}}) }

func (b *Batch) add(f *file) {
	f.temp, f.readable = filepath.Join(b.scratch, "tmp-"+rand.Text()), b.readable
	current := b.stages[len(b.stages)-1]
	current.files = append(current.files, f)
}

// Commit returns once every file is on the disk.
func (b *Batch) Commit() error {
	var files []*file
	for _, s := range b.stages {
		files = append(files, s.files...)
	}
	var preparations []func() error
	if b.marker != "" {
		preparations = append(preparations, func() error {
			if err := failpoint.WriteFile(b.marker, nil); err != nil {
				return err
			}
			return Sync(filepath.Dir(b.marker))
		})
	}
	for _, f := range files {
		preparations = append(preparations, f.prepare)
	}
	err := each(preparations, func(prepare func() error) error { return prepare() })
	for i := 0; i < len(b.stages) && err == nil; i++ {
		err = b.stages[i].publish()
	}
	for _, f := range files {
		// Renaming a link onto another name of the same file succeeds, and leaves both.
		if err != nil || f.source != "" {
			_ = os.Remove(f.temp)
		}
	}
	if b.marker != "" && !errors.Is(err, ErrUncertain) {
		_ = os.Remove(b.marker) // one that stays only raises a false alarm
	}
	return err
}

// publish syncs even after a failed rename, since others may build on the files that are in place.
func (s *stage) publish() (err error) {
	for i := 0; i < len(s.files) && err == nil; i++ {
		err = s.rename(s.files[i])
	}
	if syncErr := SyncAll(slices.Collect(maps.Keys(s.dirs))); syncErr != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, errors.Join(err, syncErr))
	}
	return err
}

func (s *stage) rename(f *file) error {
	dir := filepath.Dir(f.path)
	err := failpoint.Do("rename", f.path, func() error {
		if err := os.Rename(f.temp, f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := mkdirs(dir, s.dirs); err != nil {
			return err
		}
		if err := f.makeReadable(dir, 0o755); err != nil {
			return err
		}
		return os.Rename(f.temp, f.path)
	})
	if err == nil {
		s.dirs[dir] = struct{}{}
	}
	return err
}

// makeReadable gives a path its mode, whatever the umask, if the file is to be readable.
func (f *file) makeReadable(path string, mode fs.FileMode) error {
	if !f.readable {
		return nil
	}
	return os.Chmod(path, mode)
}

func (f *file) prepare() error {
	if f.source != "" {
		if err := failpoint.Do("link", f.path, func() error { return os.Link(f.source, f.temp) }); err != nil {
			return err
		}
		if err := f.makeReadable(f.temp, 0o644); err != nil {
			return err
		}
		return failpoint.Do("sync", f.path, func() error { return flush(f.temp) })
	}
	out, err := os.OpenFile(f.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = failpoint.Do("write", f.path, func() error {
		_, err := out.Write(f.data)
		return errors.Join(err, f.makeReadable(f.temp, 0o644))
	})
	if err == nil {
		err = failpoint.Do("sync", f.path, out.Sync)
	}
	return errors.Join(err, out.Close())
}

// MkdirAll makes a private folder and its missing parents.
func MkdirAll(dir string) error {
	parents := map[string]struct{}{}
	if err := mkdirs(dir, parents); err != nil {
		return err
	}
	return SyncAll(slices.Collect(maps.Keys(parents)))
}

// mkdirs adds to parents the folders that must be synced for dir to last.
func mkdirs(dir string, parents map[string]struct{}) error {
	err := failpoint.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = mkdirs(filepath.Dir(dir), parents); err == nil {
			err = failpoint.Mkdir(dir)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parents[filepath.Dir(dir)] = struct{}{}
	return nil
}

// Sync flushes one file, or the names in one folder.
func Sync(path string) error {
	return failpoint.Do("sync", path, func() error { return flush(path) })
}

// SyncAll flushes many paths at once.
func SyncAll(paths []string) error { return each(paths, Sync) }

func flush(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func each[T any](items []T, do func(T) error) error {
	if len(items) == 1 {
		return do(items[0])
	}
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
