// Package oid is the ID of a git object. It is apart from package object, and imports almost nothing, so that
// the code which runs in a sandbox can use it and still start before the program's other packages initialise.
package oid

import (
	"encoding/hex"
	"errors"
)

// ID is an object's SHA-1. The zero ID stands for "no object", as in git's protocol.
type ID [20]byte

// Parse reads 40 hexadecimal digits.
func Parse(s string) (ID, error) {
	var id ID
	err := id.UnmarshalText([]byte(s))
	return id, err
}

// IsZero reports whether id stands for no object.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short is the abbreviation that people read.
func (id ID) Short() string { return id.String()[:12] }

// MarshalText makes an ID a string in JSON.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return errors.New("an object ID has 40 hexadecimal digits")
	}
	_, err := hex.Decode(id[:], text)
	return err
}
