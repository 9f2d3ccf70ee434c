package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

const (
	maxSetups    = 8 // cached, in one repository
	maxHoldTries = 10
)

// The folders in a Cache's own.
const (
	placesDir  = "places"
	setupDir   = "setup"
	historyDir = "history"
	scratchDir = "tmp"
)

// Cache is what a [Host] keeps for one repository: a workspace for each Place that has had a run, and the results of the set-up hook.
// On a node it also has the repository's history and images.
type Cache struct {
	host *Host
	dir  string
}

// Cache touches nothing on the disk.
func (h *Host) Cache(repo string) Cache { return Cache{h, filepath.Join(h.Dir, repo)} }

// Scratch is a folder for files that need not outlast a job.
func (c Cache) Scratch() string { return filepath.Join(c.dir, scratchDir) }

// hold keeps a folder from being removed. Jobs share one, unless it is a Place's. For no name, or for one that is taken or
// is being removed, it gives a folder that goes when it is released.
func (c Cache) hold(parent, name string) (*folder, error) {
	if name == "" {
		parent, name = scratchDir, refs.NewID()
	}
	f, kind := &folder{host: c.host, dir: filepath.Join(c.dir, parent, name), scratch: parent == scratchDir}, syscall.LOCK_SH
	if parent == placesDir {
		kind = syscall.LOCK_EX
	}
	if exists(f.path(doomedFile)) {
		c.host.removeIdle(f.dir)
	}
	err := fs.ErrNotExist
	for try := 0; try < maxHoldTries && errors.Is(err, fs.ErrNotExist); try++ { // another process may remove a folder that is still empty
		if err = os.MkdirAll(f.dir, 0o700); err == nil {
			f.lock, err = lockFolder(f.dir, kind)
		}
	}
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return c.hold("", "")
	case err != nil:
		return nil, err
	case exists(f.path(doomedFile)):
		f.release(false)
		return c.hold("", "")
	}
	touch(f.dir)
	return f, nil
}

// drop removes a folder, unless it is in use.
func (c Cache) drop(parent, name string) { c.host.removeIdle(filepath.Join(c.dir, parent, name)) }

// Leftovers finds what a crash or an earlier version has left. Call it before the first job, and remove at any time.
func (c Cache) Leftovers() (remove func()) {
	scratch := c.list(scratchDir, time.Time{})
	return func() {
		c.host.remove(filepath.Join(c.dir, "trunk")) // a copy of history, which no purge would reach
		for _, name := range scratch {
			c.drop(scratchDir, name)
		}
		for _, parent := range []string{placesDir, setupDir} {
			for _, name := range c.list(parent, time.Time{}) {
				if isWaste(filepath.Join(c.dir, parent, name)) {
					c.drop(parent, name)
				}
			}
		}
	}
}

// Places lists the IDs of the Places that have a workspace.
func (c Cache) Places() []string { return c.list(placesDir, time.Time{}) }

// Has reports whether a Place has a workspace.
func (c Cache) Has(placeID string) bool { return exists(filepath.Join(c.dir, placesDir, placeID)) }

// Remove removes a Place's workspace, unless it is in use.
func (c Cache) Remove(placeID string) { c.drop(placesDir, placeID) }

// HasUnused reports whether [Cache.Expire] could find anything to remove in a Cache's folder.
func HasUnused(dir string, since time.Time) bool {
	c := Cache{dir: dir}
	return len(c.list(placesDir, since))+len(c.list(setupDir, since)) > 0
}

// Expire removes what no job has used since then, except the workspaces of the Places that are spared.
func (c Cache) Expire(since time.Time, spared func(placeID string) bool) {
	for _, placeID := range slices.DeleteFunc(c.list(placesDir, since), spared) {
		c.Remove(placeID)
	}
	for _, key := range c.list(setupDir, since) {
		c.drop(setupDir, key)
	}
}

// Forget removes every copy of files: at once, or when the job that uses it ends.
func (c Cache) Forget() {
	for _, parent := range []string{placesDir, setupDir, historyDir, rootsDir} {
		for _, name := range c.list(parent, time.Time{}) {
			doom(filepath.Join(c.dir, parent, name))
			c.drop(parent, name)
		}
	}
}

func (c Cache) trimSetups() {
	keys := c.list(setupDir, time.Time{})
	for _, key := range keys[min(maxSetups, len(keys)):] {
		c.drop(setupDir, key)
	}
}

// list names the folders in one, the one used last first. With a time, it names only those unused since.
func (c Cache) list(parent string, unusedSince time.Time) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(c.dir, parent)) // a missing folder holds nothing
	used := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (unusedSince.IsZero() || info.ModTime().Before(unusedSince)) {
			names, used[entry.Name()] = append(names, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(names, func(x, y string) int { return used[y].Compare(used[x]) })
	return names
}
