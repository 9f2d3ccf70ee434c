package odb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/bailey-forge/bailey/refs/object"
)

const (
	offsetDelta = 6
	idDelta     = 7
)

var errBadEntry = errors.New("a pack entry has a broken header")

// entry is the header of one object in a pack. Compressed content or a compressed delta follows it.
type entry struct {
	kind         object.Kind // zero for a delta
	size         int64       // of what follows, once inflated
	baseDistance int64       // how far before this entry a delta's base starts, or
	baseID       object.ID   // which object it is
}

func readEntry(r *bufio.Reader) (e entry, err error) {
	first, err := r.ReadByte()
	if err != nil {
		return e, err
	}
	e.size = int64(first & 0x0f)
	if first&0x80 != 0 {
		high, err := binary.ReadUvarint(r)
		if err != nil {
			return e, err
		}
		e.size |= int64(min(high, math.MaxInt64>>4)) << 4
	}
	switch code := first >> 4 & 7; code {
	case offsetDelta:
		e.baseDistance, err = readDistance(r)
	case idDelta:
		_, err = io.ReadFull(r, e.baseID[:])
	case 0, 5:
		err = errBadEntry
	default:
		e.kind = object.Kind(code)
	}
	return e, err
}

func readDistance(r io.ByteReader) (int64, error) {
	distance := int64(-1)
	for range 8 {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		distance = (distance+1)<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return distance, nil
		}
	}
	return 0, errBadEntry
}

// readDeltaResult reads the start of an inflated delta. It returns the size of the object that the
// delta builds, and how many bytes it consumed.
func readDeltaResult(delta io.Reader, deltaSize int64) (result, consumed int64, err error) {
	start := make([]byte, min(deltaSize, 2*binary.MaxVarintLen64))
	if _, err := io.ReadFull(delta, start); err != nil {
		return 0, 0, err
	}
	_, n := binary.Uvarint(start)
	size, m := binary.Uvarint(start[max(n, 0):])
	if n <= 0 || m <= 0 {
		return 0, 0, errBadEntry
	}
	return int64(min(size, math.MaxInt64)), int64(len(start)), nil
}
