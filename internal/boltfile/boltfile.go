// Package boltfile keeps a small index in a bbolt file that is open only while it is used, so that
// an idle repository holds no descriptor.
package boltfile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
)

// ErrUnusable means that the file is missing or damaged, and should be made again.
var ErrUnusable = errors.New("the index file cannot be used")

// Use runs one transaction. One that writes creates the file, and is synced unless work fails.
func Use(path string, write bool, work func(*bbolt.Tx) error) (err error) {
	// bbolt trusts its pages, so a damaged file shows as a panic or a fault in its memory map.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var file *os.File
	open := func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	defer func() {
		if damage := recover(); damage != nil {
			_ = file.Close() // nobody else can, if the panic came while it was being opened
			err = fmt.Errorf("%w: %v", ErrUnusable, damage)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: !write, Timeout: time.Second, OpenFile: open})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	defer db.Close()
	tx, err := db.Begin(write)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil || !write {
		return err
	}
	return tx.Commit()
}
