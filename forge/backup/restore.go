package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/doctor"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// movingFile, in the staging folder, names what is being moved into the data directory.
const movingFile = ".moving"

// Restore makes a forge of a backup, in a folder that is missing or empty, and without the repositories that are named.
// It checks everything before any of it is in place, and leaves nothing if it fails.
// former, if not empty, is the data directory that the forge had until now.
func Restore(ctx context.Context, data string, in io.Reader, former string, without ...string) (_ Summary, err error) {
	if err := datadir.CheckOwner(data); err != nil {
		return Summary{}, err
	}
	if err := checkEmpty(data); err != nil {
		return Summary{}, err
	}
	archive, err := open(in)
	if err != nil {
		return Summary{}, err
	}
	missing := datadir.MissingFolders(data)
	lock, err := datadir.Lock(data)
	if err != nil {
		return Summary{}, err
	}
	defer lock.Close()
	if err := checkEmpty(data); err != nil { // a server may have come and gone
		return Summary{}, err
	}
	defer func() {
		if clearStaging(data) == nil && err != nil { // or else the next restore clears it
			for _, path := range append([]string{filepath.Join(data, datadir.LockFile)}, missing...) {
				_ = os.Remove(path)
			}
		}
	}()
	staging := filepath.Join(data, datadir.StagingDir)
	if err := clearStaging(data); err != nil {
		return Summary{}, err
	}
	if err := durable.MkdirAll(staging); err != nil {
		return Summary{}, err
	}
	if err := archive.extract(ctx, staging); err != nil {
		return Summary{}, err
	}
	key, err := datadir.ReadKey(staging)
	if err != nil {
		return Summary{}, damaged(err)
	}
	if err := archive.prepare(ctx, staging, key, without); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return Summary{}, err
	}
	if archive.RevocationsFrom, err = keepRevocations(ctx, staging, data, former); err != nil {
		return Summary{}, err
	}
	_, lost := doctor.Secrets(ctx, staging)
	if err = moveIntoPlace(staging); err == nil && fault.KindOf(lost) == fault.Conflict {
		notice.Warn(ctx, secretsLost(data, lost))
	}
	return archive.Summary, err
}

// secretsLost is only a warning, since the repositories matter more.
func secretsLost(data string, cause error) error {
	return fault.New(fault.Conflict, "the secrets in this backup cannot be opened: %s", fault.CauseOf(cause)).
		Hint("put the right %s into %s, from an earlier backup; or else delete any that is there, restart the forge, and set the secrets of models, mirrors, webhooks and triggers again", vault.KeyFile, data)
}

func checkEmpty(data string) error {
	entries, err := os.ReadDir(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Invalid, "cannot use the data directory: %v", err).Hint("give a new or empty folder with --data")
	}
	harmless := append(halfMoved(data), datadir.LockFile, "lost+found", datadir.StagingDir)
	for _, entry := range entries {
		if !slices.Contains(harmless, entry.Name()) {
			return fault.New(fault.Conflict, "%s is not empty, and a restore never overwrites data", data).Hint("move it away, or give a new folder with --data")
		}
	}
	return nil
}

// halfMoved names what a restore may have put in place before it was cut short. The key goes last, so no forge has run on that.
func halfMoved(data string) []string {
	names, _ := os.ReadFile(filepath.Join(data, datadir.StagingDir, movingFile)) // without it, nothing was moved
	if _, err := os.Stat(filepath.Join(data, datadir.StagingDir, datadir.KeyFile)); err != nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(string(names), "/"), func(name string) bool { return !fs.ValidPath(name) || name == "." })
}

func clearStaging(data string) error {
	for _, name := range append(halfMoved(data), datadir.StagingDir) {
		path := filepath.Join(data, name)
		if err := failpoint.Do("remove", path, func() error { return os.RemoveAll(path) }); err != nil {
			return err
		}
	}
	return nil
}

// moveIntoPlace moves the key last, since no forge starts without that.
func moveIntoPlace(staging string) error {
	var all, top []string
	err := filepath.WalkDir(staging, func(path string, entry fs.DirEntry, err error) error {
		if all = append(all, path); filepath.Dir(path) == staging && entry.Name() != datadir.KeyFile {
			top = append(top, entry.Name())
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := durable.SyncAll(all); err != nil {
		return err
	}
	data := filepath.Dir(staging)
	if err := os.Chmod(data, 0o700); err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(staging, movingFile), []byte(strings.Join(top, "/"))); err != nil {
		return err
	}
	for _, names := range [][]string{top, {datadir.KeyFile}} {
		for _, name := range names {
			if err := failpoint.Rename(filepath.Join(staging, name), filepath.Join(data, name)); err != nil {
				return err
			}
		}
		if err := durable.Sync(data); err != nil {
			return err
		}
	}
	return nil
}
