package odb

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"io"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/klauspost/compress/zlib"
)

const packMagic = "PACK\x00\x00\x00\x02"

// WritePack writes a pack without deltas.
func WritePack(w io.Writer, ids []object.ID, read func(object.ID) (object.Kind, []byte, error)) error {
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	checksum := sha1.New()
	out := bufio.NewWriter(io.MultiWriter(w, checksum)) // which keeps the first error for Flush
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte(packMagic), uint32(len(ids))))
	for _, id := range ids {
		kind, data, err := read(id)
		if err != nil {
			return err
		}
		_, _ = out.Write(entryHeader(byte(kind), len(data)))
		z.Reset(out)
		_, _ = z.Write(data)
		_ = z.Close()
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(checksum.Sum(nil))
	return err
}

func entryHeader(code byte, size int) []byte {
	first := code<<4 | byte(size&0x0f)
	if size < 0x10 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, uint64(size>>4))
}
