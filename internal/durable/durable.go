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

	"golang.org/x/sync/errgroup"
)

const parallelSyncs = 16

// ErrUncertain means that a batch's last file is in place, but may not be on the disk.
var ErrUncertain = errors.New("the disk did not confirm a write")

// A Batch puts files in place in stages. No file of a stage is visible before all files of
// the earlier stages are on the disk.
type Batch struct {
	scratch string
	stages  []*stage
}

type stage struct {
	files []*file
	dirs  map[string]struct{}
}

type file struct {
	path   string
	data   []byte
	source string // an existing file to link, in place of data
	temp   string
}

// NewBatch keeps unfinished files in scratch, which must be on the same file system as their paths.
func NewBatch(scratch string) *Batch {
	b := &Batch{scratch: scratch}
	b.Then()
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

// Then starts the next stage.
func (b *Batch) Then() { b.stages = append(b.stages, &stage{dirs: map[string]struct{}{}}) }

func (b *Batch) add(f *file) {
	f.temp = filepath.Join(b.scratch, "tmp-"+rand.Text())
	current := b.stages[len(b.stages)-1]
	current.files = append(current.files, f)
	b.Confirm(f.path)
}

// Commit returns once every file is on the disk.
func (b *Batch) Commit() error {
	var files []*file
	for _, s := range b.stages {
		files = append(files, s.files...)
	}
	err := each(files, (*file).prepare)
	if err == nil {
		err = b.publish()
	}
	if err != nil {
		for _, f := range files {
			_ = os.Remove(f.temp)
		}
	}
	return err
}

func (b *Batch) publish() error {
	for i, s := range b.stages {
		for _, f := range s.files {
			if err := f.rename(); err != nil {
				return err
			}
		}
		if err := each(slices.Collect(maps.Keys(s.dirs)), Sync); err != nil {
			if i == len(b.stages)-1 {
				return fmt.Errorf("%w: %w", ErrUncertain, err)
			}
			return err
		}
	}
	return nil
}

func (f *file) prepare() error {
	if f.source != "" {
		if err := os.Link(f.source, f.temp); err != nil {
			return err
		}
		return Sync(f.temp)
	}
	out, err := os.OpenFile(f.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = out.Write(f.data); err == nil {
		err = out.Sync()
	}
	return errors.Join(err, out.Close())
}

func (f *file) rename() error {
	err := os.Rename(f.temp, f.path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = MkdirAll(filepath.Dir(f.path)); err == nil {
			err = os.Rename(f.temp, f.path)
		}
	}
	return err
}

// MkdirAll makes a private folder and its missing parents.
func MkdirAll(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err = MkdirAll(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(filepath.Dir(dir))
}

// Sync flushes one file, or the names in one folder.
func Sync(path string) error {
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
