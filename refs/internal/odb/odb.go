// Package odb reads a git objects folder in process, and checks packs as they arrive.
//
// A push asks for dozens of objects, and starting git for them would cost more than all the rest
// of it. Unlike go-git's storage, a [Dir] serves concurrent readers and notices new packs.
package odb

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/refs/object"
)

// Dir is an objects folder. It implements [object.Source].
type Dir struct {
	path  string
	cache *Cache

	mu     sync.RWMutex // held while a pack's index is in use, since closing unmaps it
	packs  []*Pack
	graph  graph
	closed bool
}

// Open reads the list of packs in an objects folder, which need not exist yet.
func Open(path string, cache *Cache) (*Dir, error) {
	d := &Dir{path: path, cache: cache}
	err := d.Rescan()
	if err != nil {
		d.Close()
	}
	return d, err
}

// Rescan opens the packs that have appeared, and closes those that are gone.
func (d *Dir) Rescan() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fmt.Errorf("%s: %w", d.path, fs.ErrClosed)
	}
	d.graph.follow(filepath.Join(d.path, GraphFile))
	files, err := os.ReadDir(filepath.Join(d.path, "pack"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var bases []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".idx"); ok {
			bases = append(bases, filepath.Join(d.path, "pack", name))
		}
	}
	d.packs = slices.DeleteFunc(d.packs, func(p *Pack) bool {
		gone := !slices.Contains(bases, p.Base)
		if gone {
			p.Close()
		}
		return gone
	})
	for _, base := range bases {
		if slices.ContainsFunc(d.packs, func(p *Pack) bool { return p.Base == base }) {
			continue
		}
		switch p, err := OpenPack(base, d.cache); {
		case err == nil:
			d.packs = append(d.packs, p)
		case !errors.Is(err, fs.ErrNotExist): // an index without its pack is a pack on its way in or out
			return err
		}
	}
	return nil
}

// Close releases the packs.
func (d *Dir) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.packs {
		p.Close()
	}
	d.graph.close()
	d.packs, d.closed = nil, true
}

// Packs lists the packs. They stay usable until the next Rescan or Close.
func (d *Dir) Packs() []*Pack {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Clone(d.packs)
}

// Counts counts the packs, and the objects in them.
func (d *Dir) Counts() (packs, objects int) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, p := range d.packs {
		objects += p.Count()
	}
	return len(d.packs), objects
}

// Packed reports whether a known pack holds the object.
func (d *Dir) Packed(id object.ID) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	p, _ := d.find(id)
	return p != nil
}

// Loose reports whether the object has a file of its own.
func (d *Dir) Loose(id object.ID) bool {
	_, err := os.Lstat(d.LoosePath(id))
	return err == nil
}

// Has reports whether the object is here. It does not look for new packs: a repack calls Rescan before
// it removes an object's own file, which may happen between the first two questions.
func (d *Dir) Has(id object.ID) bool { return d.Packed(id) || d.Loose(id) || d.Packed(id) }

// Stat implements [object.Source].
func (d *Dir) Stat(id object.ID) (kind object.Kind, size int64, err error) {
	err = d.locate(id,
		func(p *Pack, offset int64) (err error) {
			kind, size, err = p.stat(offset)
			return err
		},
		func(loose *stream) error {
			kind, size = loose.kind, loose.size
			return loose.Close()
		})
	return kind, size, err
}

// Read implements [object.Source].
func (d *Dir) Read(id object.ID) (kind object.Kind, data []byte, err error) {
	err = d.locate(id,
		func(p *Pack, offset int64) (err error) {
			kind, data, err = p.read(offset)
			return err
		},
		func(loose *stream) (err error) {
			defer loose.Close()
			kind = loose.kind
			data, err = readExactly(loose, loose.size)
			return err
		})
	return kind, data, err
}

// Open implements [object.Source].
func (d *Dir) Open(id object.ID) (content io.ReadCloser, err error) {
	err = d.locate(id,
		func(p *Pack, offset int64) error {
			whole, err := p.open(offset)
			if err != nil {
				return err
			}
			if whole != nil {
				content = whole
				return nil
			}
			_, data, err := p.read(offset)
			content = io.NopCloser(bytes.NewReader(data))
			return err
		},
		func(loose *stream) error {
			content = loose
			return nil
		})
	return content, err
}

// locate tries twice, since a repack may be moving the object from its own file into a new pack.
func (d *Dir) locate(id object.ID, packed func(*Pack, int64) error, loose func(*stream) error) error {
	for rescanned := false; ; rescanned = true {
		if found, err := d.inPack(id, packed); found {
			return err
		}
		switch s, err := openLoose(d.LoosePath(id)); {
		case err == nil:
			return loose(s)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case rescanned && !d.Packed(id):
			return &object.MissingError{ID: id}
		}
		if err := d.Rescan(); err != nil {
			return err
		}
	}
}

func (d *Dir) inPack(id object.ID, use func(*Pack, int64) error) (found bool, err error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	p, offset := d.find(id)
	if p == nil {
		return false, nil
	}
	return true, use(p, offset)
}

func (d *Dir) find(id object.ID) (*Pack, int64) {
	for _, p := range d.packs {
		if offset, ok := p.index.offsetOf(id); ok {
			return p, offset
		}
	}
	return nil, 0
}
