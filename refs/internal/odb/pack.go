package odb

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"golang.org/x/sys/unix"
)

// maxDeltaChain is above the 4,095 that git writes at most.
const maxDeltaChain = 10_000

var errBrokenChain = errors.New("a chain of deltas has no base, or is too long")

// Pack is a pack with its index.
type Pack struct {
	Base  string // the path of both files, without .pack or .idx
	file  *os.File
	index index
	cache *Cache
}

func openPack(base string, cache *Cache) (*Pack, error) {
	file, err := os.Open(base + ".pack")
	if err != nil {
		return nil, err
	}
	index, err := mapIndex(base + ".idx")
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Pack{base, file, index, cache}, nil
}

func (p *Pack) close() {
	p.cache.forget(p)
	p.file.Close()
	_ = unix.Munmap(p.index)
}

// IDs lists the pack's objects.
func (p *Pack) IDs() iter.Seq[object.ID] {
	return func(yield func(object.ID) bool) {
		for i := range p.index.count() {
			if !yield(object.ID(p.index.id(i))) {
				return
			}
		}
	}
}

// follow visits the entry at offset and then the bases of its deltas, with z at each one's content,
// until it meets a cached object or one that is no delta.
func (p *Pack) follow(offset int64, visit func(z *inflater, offset int64, e entry) error) (*cached, error) {
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	for range maxDeltaChain {
		if hit := p.cache.get(p, offset); hit != nil {
			return hit, nil
		}
		z.seek(p.file, offset)
		e, err := readEntry(z.source)
		if err == nil {
			err = visit(z, offset, e)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s.pack at %d: %w", p.Base, offset, err)
		}
		if e.kind != 0 {
			return nil, nil
		}
		if offset -= e.baseDistance; e.baseDistance == 0 {
			offset, _ = p.index.offsetOf(e.baseID)
		}
		if offset <= 0 {
			break
		}
	}
	return nil, errBrokenChain
}

func (p *Pack) stat(start int64) (kind object.Kind, size int64, err error) {
	size = -1
	hit, err := p.follow(start, func(z *inflater, offset int64, e entry) (err error) {
		kind = e.kind
		if offset != start {
			return nil
		}
		if size = e.size; e.kind == 0 {
			if err = z.start(); err == nil {
				size, _, err = readDeltaResult(z, e.size)
			}
		}
		return err
	})
	if hit != nil {
		if kind = hit.kind; size < 0 {
			size = int64(len(hit.data))
		}
	}
	return kind, size, err
}

func (p *Pack) read(start int64) (object.Kind, []byte, error) {
	var chain []*cached
	base, err := p.follow(start, func(z *inflater, offset int64, e entry) error {
		if err := z.start(); err != nil {
			return err
		}
		data, err := readExactly(z, e.size)
		chain = append(chain, &cached{location{p, offset}, e.kind, data})
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	for _, link := range slices.Backward(chain) {
		if link.kind == 0 {
			link.kind = base.kind
			if link.data, err = applyDelta(base.data, link.data); err != nil {
				return 0, nil, fmt.Errorf("read %s.pack at %d: %w", p.Base, link.offset, err)
			}
		}
		p.cache.put(link)
		base = link
	}
	return base.kind, base.data, nil
}

func applyDelta(base, delta []byte) ([]byte, error) {
	if size, _, err := readDeltaResult(bytes.NewReader(delta), int64(len(delta))); err != nil || size > maxInMemory {
		return nil, errBadEntry
	}
	return packfile.PatchDelta(base, delta)
}

// open streams the object at offset. It returns nil for a delta, which can only be read whole.
func (p *Pack) open(offset int64) (*stream, error) {
	s, err := openStream(p.Base+".pack", offset)
	if err != nil {
		return nil, err
	}
	e, err := readEntry(s.source)
	if err == nil && e.kind != 0 {
		if err = s.start(); err == nil {
			return s, nil
		}
	}
	s.Close()
	return nil, err
}

// Has reports whether the pack holds an object.
func (p *Pack) Has(id object.ID) bool {
	_, ok := p.index.offsetOf(id)
	return ok
}
