package forge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/backup"
	"github.com/bailey-forge/bailey/forge/internal/doctor"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

const (
	// stagingDir is inside the data directory, which may be a mount point in a folder that only root can write to.
	stagingDir = ".restoring"
	// movingFile, in there, names what is being moved into the data directory.
	movingFile = ".moving"
)

// Restore makes a forge of a backup, in a folder that is missing or empty, and without the repositories that are named.
// It checks everything before any of it is in place, and leaves nothing if it fails.
func Restore(ctx context.Context, data string, in io.Reader, without ...string) (_ BackupSummary, err error) {
	if err := cmp.Or(doctor.Owned(data), mustBeVacant(data)); err != nil {
		return BackupSummary{}, err
	}
	archive, err := backup.Open(in)
	if err != nil {
		return BackupSummary{}, err
	}
	missing := missingFolders(data)
	lock, err := lockDataDir(data)
	if err != nil {
		return BackupSummary{}, err
	}
	defer lock.Close()
	if err := mustBeVacant(data); err != nil { // a server may have come and gone
		return BackupSummary{}, err
	}
	defer func() {
		if clearStaging(data) == nil && err != nil { // or else the next restore clears it
			for _, path := range append([]string{filepath.Join(data, "lock")}, missing...) {
				_ = os.Remove(path)
			}
		}
	}()
	staging := filepath.Join(data, stagingDir)
	if err := cmp.Or(clearStaging(data), durable.MkdirAll(staging)); err != nil {
		return BackupSummary{}, err
	}
	if err := archive.Extract(ctx, staging); err != nil {
		return BackupSummary{}, err
	}
	key, err := readForgeKey(staging)
	if err != nil {
		return BackupSummary{}, backup.Damaged(err)
	}
	if err := archive.Revive(ctx, staging, key, without); err != nil {
		return BackupSummary{}, cmp.Or(context.Cause(ctx), err)
	}
	_, lost := doctor.Secrets(ctx, staging)
	if err = moveUp(staging); err == nil && fault.KindOf(lost) == fault.Conflict {
		notice.Warn(ctx, secretsLost(data, lost))
	}
	return archive.Summary, err
}

// secretsLost is only a warning, since the repositories matter more.
func secretsLost(data string, cause error) error {
	return fault.New(fault.Conflict, "the secrets in this backup cannot be opened: %s", fault.CauseOf(cause)).
		Hint("put the right %s into %s, from an earlier backup; or else delete any that is there, restart the forge, and set the secrets of models, mirrors, webhooks and triggers again", vault.KeyFile, data)
}

func mustBeVacant(data string) error {
	entries, err := os.ReadDir(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Invalid, "cannot use the data directory: %v", err).Hint("give a new or empty folder with --data")
	}
	harmless := append(halfMoved(data), "lock", "lost+found", stagingDir)
	for _, entry := range entries {
		if !slices.Contains(harmless, entry.Name()) {
			return fault.New(fault.Conflict, "%s is not empty, and a restore never overwrites data", data).Hint("move it away, or give a new folder with --data")
		}
	}
	return nil
}

// halfMoved names what a restore may have put in place before it was cut short. The key goes last, so no forge has run on that.
func halfMoved(data string) []string {
	names, _ := os.ReadFile(filepath.Join(data, stagingDir, movingFile)) // without it, nothing was moved
	if _, err := os.Stat(filepath.Join(data, stagingDir, forgeKeyFile)); err != nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(string(names), "/"), func(name string) bool { return !fs.ValidPath(name) || name == "." })
}

func clearStaging(data string) error {
	for _, name := range append(halfMoved(data), stagingDir) {
		path := filepath.Join(data, name)
		if err := failpoint.Do("remove", path, func() error { return os.RemoveAll(path) }); err != nil {
			return err
		}
	}
	return nil
}

// missingFolders lists a path and those of its parents that do not exist, deepest first.
func missingFolders(path string) []string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return append([]string{path}, missingFolders(filepath.Dir(path))...)
}

// moveUp moves the key last, since no forge starts without that.
func moveUp(staging string) error {
	var all, top []string
	err := filepath.WalkDir(staging, func(path string, entry fs.DirEntry, err error) error {
		if all = append(all, path); filepath.Dir(path) == staging && entry.Name() != forgeKeyFile {
			top = append(top, entry.Name())
		}
		return err
	})
	data := filepath.Dir(staging)
	err = cmp.Or(err, durable.SyncAll(all), os.Chmod(data, 0o700), durable.WriteFile(filepath.Join(staging, movingFile), []byte(strings.Join(top, "/"))))
	for _, names := range [][]string{top, {forgeKeyFile}} {
		for i := 0; i < len(names) && err == nil; i++ {
			err = failpoint.Rename(filepath.Join(staging, names[i]), filepath.Join(data, names[i]))
		}
		err = cmp.Or(err, durable.Sync(data))
	}
	return err
}
