package odb

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"golang.org/x/sys/unix"
)

// maxDeltaChain is above the 4,095 that git writes at most.
const maxDeltaChain = 10_000

var (
	errNoBase    = errors.New("a delta has no base")
	errLongChain = fault.New(fault.Limit, "a chain of deltas is past the limit of %d", maxDeltaChain).
			Hint("run `git repack -adf`, then push again")
)

// Pack is a pack with its index.
type Pack struct {
	Base  string // the path of both files, without .pack or .idx
	Size  int64
	file  *os.File
	index index
	cache *Cache
}

// OpenPack takes the path of a pack and its index, without an extension.
func OpenPack(base string, cache *Cache) (*Pack, error) {
	file, err := os.Open(base + ".pack")
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	var index index
	if err == nil {
		index, err = mapIndex(base + ".idx")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Pack{base, info.Size(), file, index, cache}, nil
}

// Close releases a pack that no [Dir] opened.
func (p *Pack) Close() {
	p.cache.forget(p)
	p.file.Close()
	_ = unix.Munmap(p.index)
}

// Count is the number of objects in the pack.
func (p *Pack) Count() int { return p.index.count() }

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
			return nil, errNoBase
		}
	}
	return nil, errLongChain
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

// read holds one base, one delta and one result at a time, however long the chain.
func (p *Pack) read(start int64) (object.Kind, []byte, error) {
	var deltas []int64
	var base *cached
	hit, err := p.follow(start, func(z *inflater, offset int64, e entry) error {
		if e.kind == 0 {
			deltas = append(deltas, offset)
			return nil
		}
		if len(deltas) > 0 && e.size > deltaLimit(e.kind) {
			return tooLarge(e.kind, e.size, deltaLimit(e.kind))
		}
		data, err := z.inflate(e.size)
		base = &cached{location{p, offset}, e.kind, data}
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	base = cmp.Or(hit, base)
	for _, offset := range slices.Backward(deltas) {
		p.cache.put(base)
		data, err := p.patch(base, offset)
		if err != nil {
			return 0, nil, fmt.Errorf("read %s.pack at %d: %w", p.Base, offset, err)
		}
		base = &cached{location{p, offset}, base.kind, data}
	}
	p.cache.put(base)
	return base.kind, base.data, nil
}

// deltaLimit bounds a delta, its base and its result. A pack's guard cannot tell a delta's kind.
func deltaLimit(kind object.Kind) int64 {
	if kind == object.KindBlob {
		return maxInMemory
	}
	return MaxStructure
}

// patch applies the delta at offset to its base.
func (p *Pack) patch(base *cached, offset int64) ([]byte, error) {
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	z.seek(p.file, offset)
	e, err := readEntry(z.source)
	if err != nil {
		return nil, err
	}
	limit := deltaLimit(base.kind)
	if e.size > limit {
		return nil, tooLarge(base.kind, e.size, limit)
	}
	delta, err := z.inflate(e.size)
	if err != nil {
		return nil, err
	}
	result, _, err := readDeltaResult(bytes.NewReader(delta), e.size)
	if err != nil {
		return nil, err
	}
	if result > limit {
		return nil, tooLarge(base.kind, result, limit)
	}
	return packfile.PatchDelta(base.data, delta)
}

// open streams the object at offset. It returns nil for a delta, which can only be read whole.
func (p *Pack) open(offset int64) (*stream, error) {
	// The stream may outlast the pack, and a repack may already have removed its name.
	fd, err := unix.FcntlInt(p.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	s := newStream(os.NewFile(uintptr(fd), p.file.Name()), offset)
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
