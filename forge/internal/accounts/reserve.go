package accounts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/bailey-forge/bailey/internal/disk"
)

// ReserveFile lies beside the accounts, and holds room for changes to them.
const ReserveFile = "reserve"

type urgent struct{}

// Urgent lets the changes that are made under the returned context use the reserve when the disk is full.
// It is for humans, who must be able to sign in and shut out the agent that has filled it.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgent{}, true) }

// KeepReserve sets room aside for urgent changes, unless it is there already or the disk is short of it.
func (s *Store) KeepReserve() error { return s.reserve.Refill() }

// explain names the disk behind SQLite's I/O errors. A full one gives those too, when a side file cannot be made or grown.
func (s *database) explain(err error) error {
	const primaryCode = 0xff
	failed, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch code := failed.Code() & primaryCode; {
	case (code == sqlite3.SQLITE_IOERR || code == sqlite3.SQLITE_CANTOPEN) && disk.Full(filepath.Dir(s.reserve.Path)):
		return fmt.Errorf("%w: %w", err, disk.ErrFull)
	case code == sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%w: %w", err, disk.ErrFailing)
	}
	return err
}
