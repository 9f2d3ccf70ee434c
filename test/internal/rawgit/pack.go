// Package rawgit writes requests that no stock git would send.
package rawgit

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
)

const deltaByID = 7

// Pack is built an object at a time.
type Pack struct {
	entries bytes.Buffer
	zipper  zlib.Writer // which stores, and does not compress
	count   uint32
}

// Entry may declare another size than its content has.
func (p *Pack) Entry(code byte, size int, base, content []byte) {
	p.entries.Write(append(binary.AppendUvarint([]byte{0x80 | code<<4 | byte(size&0x0f)}, uint64(size>>4)), base...))
	p.zipper.Reset(&p.entries)
	_, _ = p.zipper.Write(content)
	p.zipper.Close()
	p.count++
}

// Add adds a sound object.
func (p *Pack) Add(kind object.Kind, data []byte) object.ID {
	p.Entry(byte(kind), len(data), nil, data)
	return object.Sum(kind, data)
}

// Repeat adds a delta that builds its base times over.
func (p *Pack) Repeat(base []byte, times int) {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(base)*times))
	copyAll := []byte{0xf0, byte(len(base)), byte(len(base) >> 8), byte(len(base) >> 16)}
	delta = append(delta, bytes.Repeat(copyAll, times)...)
	id := object.Sum(object.KindBlob, base)
	p.Entry(deltaByID, len(delta), id[:], delta)
}

// Chain adds a blob and so many deltas, each on the one before, and returns the last.
func (p *Pack) Chain(length int) object.ID {
	id := p.Add(object.KindBlob, []byte("00000000"))
	for i := range length {
		content := fmt.Appendf(nil, "%08d", i+1)
		p.Entry(deltaByID, 3+len(content), id[:], append([]byte{8, 8, 8}, content...)) // both sizes, and an insertion
		id = object.Sum(object.KindBlob, content)
	}
	return id
}

// Tree adds a folder in which each name is the same object.
func (p *Pack) Tree(mode object.Mode, id object.ID, names ...string) object.ID {
	var entries []object.Entry
	for _, name := range names {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: mode, ID: id}})
	}
	return p.Add(object.KindTree, object.EncodeTree(entries))
}

// File adds a folder with one file.
func (p *Pack) File(content string) object.ID {
	return p.Tree(object.ModeFile, p.Add(object.KindBlob, []byte(content)), "file")
}

// Commit adds a commit.
func (p *Pack) Commit(tree object.ID, parents ...object.ID) object.ID {
	author := object.Person{Name: "Test", Email: "test@example.com", When: time.Unix(1e9, 0)}
	return p.Add(object.KindCommit, object.Commit{Tree: tree, Parents: parents, Author: author, Committer: author, Message: "Test\n"}.Encode())
}

// Bytes ends the pack.
func (p *Pack) Bytes() []byte {
	data := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count), p.entries.Bytes()...)
	checksum := sha1.Sum(data)
	return append(data, checksum[:]...)
}

// Packet is one line of git's protocol.
func Packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// Command is the line of a push that creates a ref.
func Command(ref string, id object.ID, capabilities string) string {
	return Packet(fmt.Sprintf("%s %s %s\x00report-status side-band-64k %s", object.ID{}, id, ref, capabilities))
}

// Push creates one ref.
func Push(ref string, id object.ID, pack []byte) []byte {
	return append([]byte(Command(ref, id, "")+"0000"), pack...)
}

// Branch is what [Built] pushes to.
const Branch = "refs/heads/work"

// Built pushes a first commit of whatever tree build returns.
func Built(build func(*Pack) (tree object.ID)) []byte {
	var p Pack
	tip := p.Commit(build(&p))
	return Push(Branch, tip, p.Bytes())
}
