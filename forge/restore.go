package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/backup"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// stagingDir is inside the data directory, which may be a mount point in a folder that only root can write to.
const stagingDir = ".restoring"

// Restore makes a forge of a backup, in a folder that is missing or empty. It checks everything
// before any of it is in place, and leaves nothing if it fails.
func Restore(ctx context.Context, data string, in io.Reader) (_ BackupSummary, err error) {
	if err := mustBeVacant(data); err != nil {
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
	staging := filepath.Join(data, stagingDir)
	defer func() {
		_ = os.RemoveAll(staging) // the next restore does so too
		if err != nil {
			for _, path := range append([]string{filepath.Join(data, "lock")}, missing...) {
				_ = os.Remove(path)
			}
		}
	}()
	if err := cmp.Or(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return BackupSummary{}, err
	}
	if err := archive.Extract(ctx, staging); err != nil {
		return BackupSummary{}, err
	}
	if archive.Repos, err = revive(ctx, staging); err != nil {
		return BackupSummary{}, cmp.Or(context.Cause(ctx), err)
	}
	return archive.Summary, moveUp(staging)
}

func mustBeVacant(data string) error {
	entries, err := os.ReadDir(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Invalid, "cannot use the data directory: %v", err).Hint("give a new or empty folder with --data")
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"lock", "lost+found", stagingDir}, entry.Name()) {
			return fault.New(fault.Conflict, "%s is not empty, and a restore never overwrites data", data).Hint("move it away, or give a new folder with --data")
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

// revive checks the extracted files, and adds what a backup leaves out.
func revive(ctx context.Context, dir string) (count int, err error) {
	key, keyErr := readForgeKey(dir)
	repos, err := accounts.Inspect(ctx, filepath.Join(dir, accounts.File))
	if err := cmp.Or(keyErr, err); err != nil {
		return 0, damagedUnlessTold(err)
	}
	storage, err := refs.NewStorage(ctx, key, slog.New(slog.DiscardHandler))
	if err := cmp.Or(err, os.MkdirAll(filepath.Join(dir, "queues"), 0o700), os.MkdirAll(filepath.Join(dir, "repos"), 0o700)); err != nil {
		return 0, err
	}
	for _, repo := range repos {
		path := filepath.Join(dir, "repos", repo.Dir)
		if err = storage.Revive(ctx, path); err == nil {
			_, err = refs.Examine(ctx, path)
		}
		if err != nil {
			return 0, damagedUnlessTold(fmt.Errorf("the repository %s: %w", repo.Name, err))
		}
		// This has the forge open the repository as it starts, which resumes its promotions and its runs.
		if err := os.WriteFile(filepath.Join(dir, "queues", repo.Dir), nil, 0o600); err != nil {
			return 0, err
		}
	}
	folders, err := os.ReadDir(filepath.Join(dir, "repos"))
	for _, folder := range folders { // of repositories that were deleted during the backup
		if !slices.ContainsFunc(repos, func(r accounts.Repo) bool { return r.Dir == folder.Name() }) {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, "repos", folder.Name())))
		}
	}
	// The forge may have signed later entries, which its followers have.
	return len(repos), cmp.Or(err, os.WriteFile(filepath.Join(dir, "restored"), nil, 0o600))
}

// damagedUnlessTold keeps the advice for a later format or a full disk.
func damagedUnlessTold(err error) error {
	if kind := fault.KindOf(err); kind == fault.Conflict || kind == fault.Limit {
		return err
	}
	return backup.Damaged(errors.New(causeOf(err)))
}

// moveUp moves the repositories first and the key last, since no forge starts on those without that.
func moveUp(staging string) error {
	var all, top []string
	err := filepath.WalkDir(staging, func(path string, entry fs.DirEntry, err error) error {
		if all = append(all, path); filepath.Dir(path) == staging && entry.Name() != "repos" && entry.Name() != forgeKeyFile {
			top = append(top, entry.Name())
		}
		return err
	})
	data := filepath.Dir(staging)
	err = cmp.Or(err, durable.SyncAll(all), os.Chmod(data, 0o700))
	for _, name := range slices.Concat([]string{"repos"}, top, []string{forgeKeyFile}) {
		if err == nil {
			err = cmp.Or(os.Rename(filepath.Join(staging, name), filepath.Join(data, name)), durable.Sync(data))
		}
	}
	return err
}
