package odb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"sort"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sys/unix"
)

// The layout of a version 2 pack index, from gitformat-pack(5).
const (
	indexMagic   = "\xfftOc\x00\x00\x00\x02"
	fanoutStart  = len(indexMagic)
	idsStart     = fanoutStart + 256*4
	idSize       = len(object.ID{})
	trailerSize  = 2 * idSize
	largeOffsets = 1 << 31
)

// index is a mapped .idx file, so that a large pack costs no heap.
type index []byte

func mapIndex(path string) (index, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	if x := index(data); x.valid() {
		return x, nil
	}
	_ = unix.Munmap(data)
	return nil, fmt.Errorf("%s is not a version 2 pack index", path)
}

func mapFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", path, err)
	}
	return data, nil
}

func (x index) valid() bool {
	if len(x) < idsStart || !bytes.HasPrefix(x, []byte(indexMagic)) {
		return false
	}
	for first := range 256 {
		if x.countBelow(first) > x.countBelow(first+1) {
			return false
		}
	}
	return len(x) >= idsStart+x.count()*(idSize+8)+trailerSize
}

// countBelow is the number of objects whose first byte is less than first.
func (x index) countBelow(first int) int {
	if first == 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(x[fanoutStart+(first-1)*4:]))
}

func (x index) count() int { return x.countBelow(256) }

func (x index) id(i int) []byte { return x[idsStart+i*idSize:][:idSize] }

func (x index) offsetOf(id object.ID) (int64, bool) {
	low, high := x.countBelow(int(id[0])), x.countBelow(int(id[0])+1)
	i, found := sort.Find(high-low, func(i int) int { return bytes.Compare(id[:], x.id(low+i)) })
	if !found {
		return 0, false
	}
	offsets := x[idsStart+x.count()*(idSize+4):]
	offset := binary.BigEndian.Uint32(offsets[(low+i)*4:])
	if offset < largeOffsets {
		return int64(offset), true
	}
	at := x.count()*4 + int(offset-largeOffsets)*8
	if at+8 > len(offsets) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(offsets[at:])), true
}
