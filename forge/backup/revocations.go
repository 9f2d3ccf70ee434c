package backup

import (
	"context"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// keepRevocations keeps a restore from letting back in whoever was shut out after the backup. It learns that from the
// data directory that is named, or else from each beside the new one that this forge has left. It returns those that it used.
func keepRevocations(ctx context.Context, staging, data, named string) (used []string, err error) {
	restored := filepath.Join(staging, accounts.File)
	candidates := []string{named}
	if named == "" {
		candidates = forgesBeside(data)
	}
	for _, dir := range candidates {
		later := filepath.Join(dir, accounts.File)
		continues, err := accounts.Continues(ctx, restored, later)
		if continues {
			_, err = accounts.Inspect(ctx, later)
		}
		switch {
		case named != "" && err != nil:
			return nil, fault.New(fault.Invalid, "cannot read the accounts in %s: %s", dir, fault.CauseOf(err)).Hint("give the forge's former data directory")
		case named != "" && !continues:
			return nil, fault.New(fault.Invalid, "the accounts in %s are another forge's, or older than the backup", dir).Hint("give the forge's former data directory")
		case err != nil: // which may be the very reason for the restore
			notice.Warn(ctx, fault.New(fault.Conflict, "cannot read the accounts in %s: %s", dir, fault.CauseOf(err)).Hint("if they are this forge's, revoke again what you had since the backup"))
		case continues:
			used = append(used, dir)
		}
	}
	for _, dir := range used {
		if err := accounts.KeepRevocations(ctx, restored, filepath.Join(dir, accounts.File)); err != nil {
			return nil, err
		}
	}
	return used, nil
}

// forgesBeside lists this user's other data directories in the same folder.
func forgesBeside(data string) (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(data)) // a folder that cannot be listed has nothing at hand
	for _, entry := range entries {
		dir := filepath.Join(filepath.Dir(data), entry.Name())
		if _, err := os.Stat(filepath.Join(dir, accounts.File)); err == nil && datadir.CheckOwner(dir) == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
