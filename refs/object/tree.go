package object

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Mode says what a tree entry is.
type Mode uint32

// The modes that git knows. Odd modes of old histories read as the nearest of these, as in git.
const (
	ModeDir        Mode = 0o040000
	ModeFile       Mode = 0o100644
	ModeExecutable Mode = 0o100755
	ModeSymlink    Mode = 0o120000
	ModeSubmodule  Mode = 0o160000
)

// Node is what a path holds. The zero Node means that the path does not exist.
type Node struct {
	Mode Mode
	ID   ID
}

// Exists reports whether the path holds anything.
func (n Node) Exists() bool { return n.Mode != 0 }

// IsFile reports whether the node is a plain or executable file.
func (n Node) IsFile() bool { return n.Mode == ModeFile || n.Mode == ModeExecutable }

// HasBlob reports whether the node's ID names a blob: a file's content, or a link's target.
func (n Node) HasBlob() bool { return n.IsFile() || n.Mode == ModeSymlink }

// Entry is one name in a tree.
type Entry struct {
	Name string
	Node
}

// ReadTree lists a tree. The zero ID reads as the empty tree.
func ReadTree(src Source, id ID) ([]Entry, error) { return AppendTree(nil, src, id) }

// AppendTree is [ReadTree] for callers that read many trees and reuse a slice.
func AppendTree(entries []Entry, src Source, id ID) ([]Entry, error) {
	if id.IsZero() || id == EmptyTree {
		return entries, nil
	}
	data, err := ReadAs(src, id, KindTree)
	if err != nil {
		return nil, err
	}
	return parseTree(entries, id, string(data))
}

func parseTree(entries []Entry, id ID, data string) ([]Entry, error) {
	for len(data) > 0 {
		space, end := strings.IndexByte(data, ' '), strings.IndexByte(data, 0)
		if space < 1 || end < space+2 || len(data) < end+1+len(id) {
			return nil, &MalformedError{id, "the tree has a broken entry"}
		}
		entry := Entry{Name: data[space+1 : end], Node: Node{Mode: parseMode(data[:space])}}
		data = data[end+1+copy(entry.ID[:], data[end+1:]):]
		if !entry.Exists() {
			return nil, &MalformedError{id, "the tree has an entry with a broken mode"}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func parseMode(digits string) Mode {
	var bits Mode
	for _, digit := range []byte(digits) {
		if digit < '0' || digit > '7' {
			return 0
		}
		bits = bits<<3 | Mode(digit-'0')
	}
	switch format := bits & 0o170000; {
	case format == ModeDir || format == ModeSymlink:
		return format
	case format != 0o100000:
		return ModeSubmodule
	case bits&0o100 != 0:
		return ModeExecutable
	}
	return ModeFile
}

// EncodeTree writes a tree. It sorts entries in place.
func EncodeTree(entries []Entry) []byte {
	slices.SortFunc(entries, compareEntries)
	var out bytes.Buffer
	for _, e := range entries {
		fmt.Fprintf(&out, "%o %s\x00", e.Mode, e.Name)
		out.Write(e.ID[:])
	}
	return out.Bytes()
}

// compareEntries is git's order, in which a folder's name ends in a slash.
func compareEntries(a, b Entry) int {
	shared := min(len(a.Name), len(b.Name))
	return cmp.Or(strings.Compare(a.Name[:shared], b.Name[:shared]), cmp.Compare(a.byteAt(shared), b.byteAt(shared)))
}

func (e Entry) byteAt(i int) byte {
	switch {
	case i < len(e.Name):
		return e.Name[i]
	case e.Mode == ModeDir:
		return '/'
	}
	return 0
}

// Lookup finds a path under a tree, without following links. A missing path gives the zero Node.
func Lookup(src Source, tree ID, path string) (Node, error) {
	node := Node{ModeDir, tree}
	for name := range strings.SplitSeq(path, "/") {
		if node.Mode != ModeDir {
			return Node{}, nil
		}
		entries, err := ReadTree(src, node.ID)
		at := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
		if at < 0 {
			return Node{}, err
		}
		node = entries[at].Node
	}
	return node, nil
}

// TreeOf returns a commit's tree. The zero commit has the empty tree.
func TreeOf(src Source, commit ID) (ID, error) {
	if commit.IsZero() {
		return EmptyTree, nil
	}
	data, err := ReadAs(src, commit, KindCommit)
	if err != nil {
		return ID{}, err
	}
	tree, _, err := CommitLinks(commit, data)
	return tree, err
}

// LookupAt is [Lookup] in a commit's tree.
func LookupAt(src Source, commit ID, path string) (Node, error) {
	tree, err := TreeOf(src, commit)
	if err != nil {
		return Node{}, err
	}
	return Lookup(src, tree, path)
}
