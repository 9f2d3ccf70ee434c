package worker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
)

const sealVersion = 1

// The parts of a folder.
const (
	filesDir   = "files"
	homeDir    = "home"
	configFile = "gitconfig"
	sealFile   = "site.json" // written last, and removed first
	doomedFile = "doomed"    // the folder goes when its last user is done; what was its seal has this name
	lockFile   = "lock"      // locked by the job that fills a folder which jobs share
	sizeFile   = "size"
)

// folder is a workspace with its home. It is only a cache, so one that is in any doubt is made again.
//
// A folder value is one use of it. The kernel's locks count those, since each job on a node is a process of its own.
type folder struct {
	host    *Host
	dir     string
	lock    *os.File
	scratch bool // no other job will find it
}

// lockFolder fails with EWOULDBLOCK if another's lock is in the way, and with [fs.ErrNotExist] if the folder is gone.
func lockFolder(dir string, kind int) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), kind|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, err
	}
	locked, _ := lock.Stat()
	if now, _ := os.Stat(dir); !os.SameFile(locked, now) { // it was removed between the two calls
		unlock(lock)
		return nil, fs.ErrNotExist
	}
	return lock, nil
}

// unlock does not rely on closing, since a child that is being started has a copy of each descriptor for a moment.
func unlock(lock *os.File) {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) // fails only on a closed file
	lock.Close()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// seal says that a folder is whole, and what went into it.
type seal struct {
	Version     int    `json:"version"`
	Boot        string `json:"boot"`
	Synced      bool   `json:"synced,omitempty"` // its files were on the disk before the seal, so it outlasts that boot
	Setup       string `json:"setup,omitempty"`
	Access      string `json:"access,omitempty"`
	Environment string `json:"environment,omitempty"`
	Revision    string `json:"revision,omitempty"`
	// Missing has the URLs of the LFS objects for which the set-up hook saw only a pointer.
	Missing []string `json:"missing,omitempty"`
}

// boot names this start of the host. A power cut can tear any file of a folder that is not synced.
// No power cut leaves this name as it was.
var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(strings.TrimSpace(string(id)), refs.NewID()) // without one, trust only what this process made
})

func (f *folder) readSeal() (found seal, whole bool) {
	data, err := os.ReadFile(f.path(sealFile))
	if err != nil {
		data, err = os.ReadFile(f.path(doomedFile)) // it stays whole for those who have it
	}
	return found, err == nil && refs.DecodeVersioned(data, sealVersion, &found) == nil && (found.Synced || found.Boot == boot())
}

func (f *folder) writeSeal(content seal) error {
	content.Version, content.Boot = sealVersion, boot()
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return failpoint.WriteFile(f.path(sealFile), data)
}

// sync puts a folder's files on the disk. A link is saved with the folder that holds it.
func (f *folder) sync() error {
	var paths []string
	err := filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	return durable.SyncAll(paths)
}

// takeTurn waits until no other job is writing to a folder that jobs share.
func (f *folder) takeTurn(ctx context.Context) (done func(), err error) {
	lock, err := os.OpenFile(f.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // a call that waits could not be cancelled
		if err == nil {
			return func() { unlock(lock) }, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			lock.Close()
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// fillOnce empties a shared folder and has it filled, unless another job has done that.
func (f *folder) fillOnce(ctx context.Context, fill func() (seal, error)) (seal, error) {
	done, err := f.takeTurn(ctx)
	if err != nil {
		return seal{}, err
	}
	defer done()
	found, whole := f.readSeal()
	if whole {
		return found, nil
	}
	if err := f.reset(); err != nil {
		return found, err
	}
	if found, err = fill(); err != nil {
		return found, err
	}
	return found, f.writeSeal(found)
}

// reset leaves an empty workspace and an empty home.
func (f *folder) reset() error {
	_ = os.Remove(f.path(sealFile)) // if it stays, the loop says why
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != doomedFile {
			if err := sandbox.RemoveAll(f.path(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{filesDir, homeDir} {
		if err := os.Mkdir(f.path(name), 0o755); err != nil {
			return err
		}
		if err := f.host.Executor.Own(f.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// release ends one use of a folder. The last user of one that anybody has doomed, or that is not whole, removes it.
func (f *folder) release(discard bool) {
	if discard || f.scratch {
		doom(f.dir)
	}
	unlock(f.lock) // before the look at the mark, or two users could each leave the removal to the other
	if isWaste(f.dir) {
		f.host.removeIdle(f.dir)
	} else {
		touch(f.dir)
	}
}

// touch keeps a folder from expiring.
func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }

// doom outlasts a crash, and works on a full disk.
func doom(dir string) {
	if mark := filepath.Join(dir, doomedFile); os.Rename(filepath.Join(dir, sealFile), mark) != nil && !exists(mark) {
		_ = os.WriteFile(mark, nil, 0o600) // a folder with no seal is waste already
	}
}

func isWaste(dir string) bool {
	return exists(filepath.Join(dir, doomedFile)) || !exists(filepath.Join(dir, sealFile))
}

// removeIdle leaves a folder that is in use.
func (h *Host) removeIdle(dir string) (removed bool) {
	lock, err := lockFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return false
	}
	defer unlock(lock)
	found, _ := (&folder{dir: dir}).readSeal()
	_ = os.Remove(filepath.Join(dir, sealFile)) // so that a crash leaves nothing that looks whole
	_ = os.Remove(filepath.Join(dir, doomedFile))
	if found.Synced && durable.Sync(dir) != nil { // nor may a power cut
		return false
	}
	h.remove(dir)
	return !exists(dir)
}

func (h *Host) remove(path string) {
	if err := sandbox.RemoveAll(path); err != nil {
		h.Log.Warn("a workspace is still on disk", "error", err)
	}
}

func digest(words ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))
}
