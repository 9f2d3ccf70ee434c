package site

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/sandbox"
)

// Leftovers finds what a crash has left. Call it before the first [Job], and remove at any time.
func (st *Store) Leftovers() (remove func()) {
	entries, _ := os.ReadDir(st.Scratch()) // a missing folder holds nothing
	return func() {
		for _, entry := range entries {
			st.remove(st.path(scratchDir, entry.Name()))
		}
		for _, dir := range st.sites() {
			if _, err := os.Stat(filepath.Join(dir, sealFile)); err != nil {
				st.removeIdle(dir)
			}
		}
	}
}

// Places lists the IDs of the Places that have a site.
func (st *Store) Places() []string { return namesIn(st.path(placesDir), time.Time{}) }

// Has reports whether a Place has a site.
func (st *Store) Has(placeID string) bool {
	_, err := os.Lstat(st.path(placesDir, placeID))
	return err == nil
}

// Remove removes a Place's site, unless it is in use.
func (st *Store) Remove(placeID string) { st.removeIdle(st.path(placesDir, placeID)) }

// HasUnused reports whether [Store.Expire] could find anything to remove in a Store's folder.
func HasUnused(dir string, since time.Time) bool {
	return len(namesIn(filepath.Join(dir, placesDir), since))+len(namesIn(filepath.Join(dir, setupDir), since)) > 0
}

// Expire removes the sites that no sandbox has started on since then, except those of the Places that are spared.
func (st *Store) Expire(since time.Time, spared func(placeID string) bool) {
	for _, placeID := range namesIn(st.path(placesDir), since) {
		if !spared(placeID) {
			st.Remove(placeID)
		}
	}
	for _, key := range namesIn(st.path(setupDir), since) {
		st.removeIdle(st.path(setupDir, key))
	}
}

// Forget removes every copy of history and files: at once, or when a site that is in use is released.
func (st *Store) Forget(ctx context.Context) error {
	dirs := st.sites()
	st.mu.Lock()
	for _, s := range st.inUse {
		s.doomed = true
		s.unseal() // so that it also goes after a crash
	}
	st.mu.Unlock()
	for _, dir := range dirs {
		st.removeIdle(dir)
	}
	return st.renewHistory(ctx)
}

func (st *Store) sites() (dirs []string) {
	for _, parent := range []string{placesDir, setupDir} {
		for _, name := range namesIn(st.path(parent), time.Time{}) {
			dirs = append(dirs, st.path(parent, name))
		}
	}
	return dirs
}

// namesIn lists the sites in a folder, the one used last first. With a time, it lists only those unused since.
func namesIn(dir string, unusedSince time.Time) (names []string) {
	entries, _ := os.ReadDir(dir) // a missing folder holds nothing
	used := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (unusedSince.IsZero() || info.ModTime().Before(unusedSince)) {
			names, used[entry.Name()] = append(names, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(names, func(x, y string) int { return used[y].Compare(used[x]) })
	return names
}

func (st *Store) removeIdle(dir string) {
	if s, taken := st.tryTake(dir); taken {
		s.Discard()
	}
}

func (st *Store) remove(path string) {
	if err := sandbox.RemoveAll(path); err != nil {
		st.host.Log.Warn("a workspace is still on disk", "error", err)
	}
}
