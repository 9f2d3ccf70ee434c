package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

const deltaByID = 7

// pack builds what no stock git would send.
type pack struct {
	entries []byte
	count   uint32
}

// entry may declare another size than its content has.
func (p *pack) entry(code byte, size int, base, content []byte) {
	var compressed bytes.Buffer
	z, _ := zlib.NewWriterLevel(&compressed, zlib.BestSpeed)
	_, _ = z.Write(content)
	z.Close()
	header := binary.AppendUvarint([]byte{0x80 | code<<4 | byte(size&0x0f)}, uint64(size>>4))
	p.entries, p.count = slices.Concat(p.entries, header, base, compressed.Bytes()), p.count+1
}

func (p *pack) add(kind object.Kind, data []byte) object.ID {
	p.entry(byte(kind), len(data), nil, data)
	return object.Sum(kind, data)
}

// repeat adds a delta that builds its base times over.
func (p *pack) repeat(base []byte, times int) {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(base)*times))
	copyAll := []byte{0xf0, byte(len(base)), byte(len(base) >> 8), byte(len(base) >> 16)}
	delta = append(delta, bytes.Repeat(copyAll, times)...)
	id := object.Sum(object.KindBlob, base)
	p.entry(deltaByID, len(delta), id[:], delta)
}

func (p *pack) tree(mode object.Mode, id object.ID, names ...string) object.ID {
	var entries []object.Entry
	for _, name := range names {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: mode, ID: id}})
	}
	return p.add(object.KindTree, object.EncodeTree(entries))
}

func (p *pack) file(content string) object.ID {
	return p.tree(object.ModeFile, p.add(object.KindBlob, []byte(content)), "file")
}

func (p *pack) commit(tree object.ID, parents ...object.ID) object.ID {
	author := object.Person{Name: "Test", Email: "test@example.com", When: time.Unix(1e9, 0)}
	return p.add(object.KindCommit, object.Commit{Tree: tree, Parents: parents, Author: author, Committer: author, Message: "Test\n"}.Encode())
}

func (p *pack) bytes() []byte {
	data := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count), p.entries...)
	checksum := sha1.Sum(data)
	return append(data, checksum[:]...)
}

// request creates one ref.
func request(ref string, id object.ID, pack []byte) []byte {
	command := fmt.Sprintf("%s %s %s\x00report-status side-band-64k", object.ID{}, id, ref)
	return append(fmt.Appendf(nil, "%04x%s0000", len(command)+4, command), pack...)
}
