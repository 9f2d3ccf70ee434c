package lfs

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/bailey-forge/bailey/internal/fault"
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

// MayBePointer spares the reading of files of other sizes.
func MayBePointer(size int64) bool { return minPointer <= size && size <= maxPointer }

// ParsePointer reads the file that stands in git for an object.
func ParsePointer(content []byte) (OID, bool) {
	o, ok := PointedTo(content)
	return o.OID, ok
}

// Object is what a pointer says.
type Object struct {
	OID  OID   `json:"oid"`
	Size int64 `json:"size"`
}

// PointedTo is [ParsePointer] with the size.
func PointedTo(content []byte) (Object, bool) {
	found := pointerPattern.FindSubmatch(content)
	if found == nil {
		return Object{}, false
	}
	size, _ := strconv.ParseInt(string(found[2]), 10, 64) // too many digits give the largest size, which is past every limit
	return Object{OID{string(found[1])}, size}, true
}

// SizeIn is the size that a pointer states, or zero.
func SizeIn(pointer []byte) (size int64) {
	if found := pointerPattern.FindSubmatch(pointer); found != nil {
		size, _ = strconv.ParseInt(string(found[2]), 10, 64) // one that overflows is the largest
	}
	return size
}

// Pointer is the file that the client writes for an object, if it has no extensions.
func Pointer(oid OID, size int64) []byte {
	return fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, size)
}
