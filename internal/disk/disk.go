// Package disk tells a full or failing disk from other errors.
//
// Such an error says nothing about the work that met it. So it is never recorded as a verdict:
// a caller is told to try again, and background work tries again by itself.
package disk

import (
	"errors"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
)

// The two kinds of trouble, as a user sees them. They are failures of the forge, and no refusals of what was sent.
var (
	ErrFull    = fault.New(fault.Internal, "the forge's disk is full").Hint("ask the forge's admin to free some space, then try again")
	ErrFailing = fault.New(fault.Internal, "the forge's disk failed to read or write").Hint("ask the forge's admin to check the disk, then try again")
)

// causes are the system's errors that come from the disk.
var causes = map[syscall.Errno]error{
	syscall.ENOSPC: ErrFull,
	syscall.EDQUOT: ErrFull,
	syscall.EIO:    ErrFailing,
	syscall.EROFS:  ErrFailing, // the kernel makes a file system read-only when it finds damage
}

// sqliteError is an error of SQLite's driver, which keeps a result code in place of the system's error.
type sqliteError interface {
	error
	Code() int
}

const sqliteFull = 13 // SQLITE_FULL

// Trouble reports whether err comes from a full or failing disk.
func Trouble(err error) bool { return Explain(err) != nil }

// Explain returns [ErrFull] or [ErrFailing] for an error that comes from the disk, and nil for any other.
func Explain(err error) error {
	switch {
	case errors.Is(err, ErrFailing), errors.Is(err, durable.ErrUncertain):
		return ErrFailing
	case errors.Is(err, ErrFull):
		return ErrFull
	}
	if database, ok := errors.AsType[sqliteError](err); ok && database.Code() == sqliteFull {
		return ErrFull
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return causes[errno]
}

// Named returns the system's error with which a message ends, if that comes from the disk, and otherwise nil.
// It is for git and for libraries that keep only an error's text. Never give it a user's words.
func Named(message string) error {
	message = strings.ToLower(strings.TrimSpace(message))
	if strings.HasSuffix(message, "write error. out of diskspace") { // git's own words, for a pack or an index
		return syscall.ENOSPC
	}
	for errno := range causes {
		if strings.HasSuffix(message, ": "+errno.Error()) {
			return errno
		}
	}
	return nil
}
