package core

import (
	"path/filepath"

	"github.com/bailey-forge/bailey/internal/disk"
)

// CheckDisk fails while the forge cannot store work.
func (c *Core) CheckDisk() error {
	// Each of these may be a volume of its own.
	if disk.Full(c.repoPath("")) || disk.Full(filepath.Join(c.Dir, "runs")) {
		return disk.ErrFull
	}
	if c.storage.Unconfirmed() {
		return disk.ErrFailing
	}
	return disk.Probe(c.Dir)
}

func (c *Core) keepReserve() {
	if err := c.Accounts.KeepReserve(); err != nil {
		c.Log.Warn("cannot set room aside for changes to the accounts", "error", err)
	}
}
