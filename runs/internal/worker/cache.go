package worker

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

const maxSetups = 8 // cached, in one repository

// The folders in a Cache's own.
const (
	placesDir  = "places"
	setupDir   = "setup"
	scratchDir = "tmp"
)

// Cache is what a [Host] keeps for one repository: a workspace for each Place that has had a run, and the results of the set-up hook.
type Cache struct {
	host *Host
	dir  string
}

// Cache touches nothing on the disk.
func (h *Host) Cache(repo string) Cache { return Cache{h, filepath.Join(h.Dir, repo)} }

// Scratch is a folder for files that need not outlast a job.
func (c Cache) Scratch() string { return filepath.Join(c.dir, scratchDir) }

// hold keeps a folder from being removed. For no name, or for one that is being removed, it gives a folder that goes when it is released.
func (c Cache) hold(parent, name string) *folder {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	dir := filepath.Join(c.dir, parent, name)
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // for expiry; a folder that is missing is about to be made
	if f := c.host.folders[dir]; name != "" && (f == nil || !f.doomed) {
		return c.host.use(dir)
	}
	f := c.host.use(filepath.Join(c.Scratch(), refs.NewID()))
	f.doomed = true
	return f
}

// use needs the lock.
func (h *Host) use(dir string) *folder {
	if h.folders == nil {
		h.folders = map[string]*folder{}
	}
	if h.folders[dir] == nil {
		h.folders[dir] = &folder{host: h, dir: dir, building: make(chan struct{}, 1)}
	}
	h.folders[dir].users++
	return h.folders[dir]
}

// drop removes a folder. One that is in use stays or, with evenInUse, goes when it is released.
func (c Cache) drop(parent, name string, evenInUse bool) {
	c.host.mu.Lock()
	dir := filepath.Join(c.dir, parent, name)
	if f := c.host.folders[dir]; f != nil && (f.doomed || !evenInUse) {
		c.host.mu.Unlock()
		return
	}
	f := c.host.use(dir)
	f.doomed = true
	c.host.mu.Unlock()
	f.release(true)
}

// Leftovers finds what a crash or an earlier version has left. Call it before the first job, and remove at any time.
func (c Cache) Leftovers() (remove func()) {
	scratch := c.list(scratchDir, time.Time{})
	return func() {
		c.host.remove(filepath.Join(c.dir, "trunk")) // a copy of history, which no purge would reach
		for _, name := range scratch {
			c.drop(scratchDir, name, false)
		}
		for _, parent := range []string{placesDir, setupDir} {
			for _, name := range c.list(parent, time.Time{}) {
				if _, err := os.Stat(filepath.Join(c.dir, parent, name, sealFile)); err != nil {
					c.drop(parent, name, false)
				}
			}
		}
	}
}

// Places lists the IDs of the Places that have a workspace.
func (c Cache) Places() []string { return c.list(placesDir, time.Time{}) }

// Has reports whether a Place has a workspace.
func (c Cache) Has(placeID string) bool {
	_, err := os.Lstat(filepath.Join(c.dir, placesDir, placeID))
	return err == nil
}

// Remove removes a Place's workspace, unless it is in use.
func (c Cache) Remove(placeID string) { c.drop(placesDir, placeID, false) }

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
		c.drop(setupDir, key, false)
	}
}

// Forget removes every copy of files: at once, or when the job that uses it ends.
func (c Cache) Forget() {
	for _, parent := range []string{placesDir, setupDir} {
		for _, name := range c.list(parent, time.Time{}) {
			c.drop(parent, name, true)
		}
	}
}

func (c Cache) trimSetups() {
	keys := c.list(setupDir, time.Time{})
	for _, key := range keys[min(maxSetups, len(keys)):] {
		c.drop(setupDir, key, false)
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
