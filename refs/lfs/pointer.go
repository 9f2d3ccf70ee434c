package lfs

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// The sizes that a pointer file can have.
const (
	minPointer = 100
	maxPointer = 1023
)

// OID is the SHA-256 of an object, in lower-case digits. Only [ParseOID] and [ParsePointer] make one,
// so it is safe as a file name.
type OID struct{ digits string }

func (o OID) String() string { return o.digits }

// MarshalText gives the digits.
func (o OID) MarshalText() ([]byte, error) { return []byte(o.digits), nil }

// UnmarshalText is [ParseOID].
func (o *OID) UnmarshalText(digits []byte) (err error) {
	*o, err = ParseOID(string(digits))
	return err
}

var (
	oidPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// Like the client, this takes the names from before the first release, and CRLF.
	pointerPattern = regexp.MustCompile(`^\s*version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)[\r\n]+` +
		`(?:ext-[^\n]*[\r\n]+)*oid sha256:([0-9a-f]{64})[\r\n]+size (\d+)\s*$`)
)

// ParseOID checks what a client sent.
func ParseOID(digits string) (OID, error) {
	if !oidPattern.MatchString(digits) {
		return OID{}, fault.New(fault.Invalid, "an LFS object's ID is 64 lower-case hexadecimal digits").Hint("use git-lfs as the client")
	}
	return OID{digits}, nil
}

// MayBePointer reports whether a file of this size can be a pointer, so that others need not be read.
func MayBePointer(size int64) bool { return minPointer <= size && size <= maxPointer }

// Object is what a pointer says.
type Object struct {
	OID  OID   `json:"oid"`
	Size int64 `json:"size"`
}

// ParsePointer reads the file that stands in git for an object.
func ParsePointer(content []byte) (Object, bool) {
	found := pointerPattern.FindSubmatch(content)
	if found == nil {
		return Object{}, false
	}
	size, _ := strconv.ParseInt(string(found[2]), 10, 64) // too many digits give the largest size, which is past every limit
	return Object{OID{string(found[1])}, size}, true
}

// ReadPointer reads a git object if it is a pointer.
func ReadPointer(src object.Source, id object.ID) (o Object, found bool, err error) {
	if kind, size, err := src.Stat(id); err != nil || kind != object.KindBlob || !MayBePointer(size) {
		return o, false, err
	}
	content, err := object.ReadAs(src, id, object.KindBlob)
	o, found = ParsePointer(content)
	return o, found, err
}

// ReadPointers lists, once each, the objects that the pointers among some git objects point to.
func ReadPointers(ctx context.Context, src object.Source, ids []object.ID) (objects []Object, err error) {
	seen := map[OID]bool{}
	for _, id := range ids {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		o, found, err := ReadPointer(src, id)
		if err != nil {
			return nil, err
		}
		if found && !seen[o.OID] {
			seen[o.OID], objects = true, append(objects, o)
		}
	}
	return objects, nil
}

// Pointer is the file that the client writes for an object, if it has no extensions.
func Pointer(oid OID, size int64) []byte {
	return fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, size)
}
