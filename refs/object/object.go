// Package object reads and writes git's four kinds of object, and walks the graph that they form.
//
// It knows nothing of disks: everything here works on a [Source]. Objects are parsed in place and
// never encoded again, so what is judged is byte for byte what is stored.
package object

import (
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"

	"github.com/bailey-forge/bailey/refs/object/oid"
	"github.com/pjbgf/sha1cd"
)

// ID is an object's SHA-1. The zero ID stands for "no object", as in git's protocol.
type ID = oid.ID

// EmptyTree is the tree with no entries.
var EmptyTree = ID{0x4b, 0x82, 0x5d, 0xc6, 0x42, 0xcb, 0x6e, 0xb9, 0xa0, 0x60, 0xe5, 0x4b, 0xf8, 0xd6, 0x92, 0x88, 0xfb, 0xee, 0x49, 0x04}

// ParseID reads 40 hexadecimal digits.
func ParseID(s string) (ID, error) { return oid.Parse(s) }

// Kind is an object's type, numbered as in a pack.
type Kind uint8

// The kinds of object.
const (
	KindCommit Kind = iota + 1
	KindTree
	KindBlob
	KindTag
)

var kindNames = [...]string{"object", "commit", "tree", "blob", "tag"}

func (k Kind) String() string { return kindNames[k] }

// ParseKind reads git's name for a kind.
func ParseKind(name string) (Kind, bool) {
	for k := KindCommit; k <= KindTag; k++ {
		if name == k.String() {
			return k, true
		}
	}
	return 0, false
}

// A Source holds objects. It is safe for concurrent use.
type Source interface {
	// Stat gives an object's kind and size without reading all of it.
	Stat(ID) (Kind, int64, error)
	// Read gives an object's content, which the caller must not change.
	Read(ID) (Kind, []byte, error)
	// Open streams an object that may be too large to hold.
	Open(ID) (io.ReadCloser, error)
}

// MissingError says that a Source lacks an object.
type MissingError struct{ ID ID }

func (e *MissingError) Error() string { return fmt.Sprintf("object %s is missing", e.ID) }

// IsMissing reports whether err is a [MissingError].
func IsMissing(err error) bool { return errors.As(err, new(*MissingError)) }

// MalformedError says that an object is not what its kind, or whatever points to it, demands.
type MalformedError struct {
	ID      ID
	Problem string
}

func (e *MalformedError) Error() string {
	return fmt.Sprintf("object %s is malformed: %s", e.ID, e.Problem)
}

// WrongKind is the error for an object that is used as something else than it is.
func WrongKind(id ID, is, usedAs Kind) error {
	return &MalformedError{id, fmt.Sprintf("it is a %s, but is used as a %s", is, usedAs)}
}

// ReadAs reads an object that must be of the given kind.
func ReadAs(src Source, id ID, want Kind) ([]byte, error) {
	kind, data, err := src.Read(id)
	if err == nil && kind != want {
		return nil, WrongKind(id, kind, want)
	}
	return data, err
}

// Header is what git puts before an object's content, to hash it or to store it loose.
func Header(kind Kind, size int64) []byte {
	return append(strconv.AppendInt([]byte(kind.String()+" "), size, 10), 0)
}

// NewHash returns a hash whose sum, after size bytes of content, is the object's ID.
// Like git's, it detects the known attacks on SHA-1.
func NewHash(kind Kind, size int64) hash.Hash {
	h := sha1cd.New()
	h.Write(Header(kind, size))
	return h
}

// Sum returns the ID of an object.
func Sum(kind Kind, data []byte) ID {
	h := NewHash(kind, int64(len(data)))
	h.Write(data)
	return ID(h.Sum(nil))
}
