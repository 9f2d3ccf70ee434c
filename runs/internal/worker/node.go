package worker

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// onNode reports whether the host is apart from the forge, and so has only copies of repositories.
func (h *Host) onNode() bool { return h.Objects == nil }

// Caches names the repositories that a node keeps something of.
func (h *Host) Caches() []string { return Cache{dir: h.Dir}.list("", time.Time{}) }

// Erase removes a repository's cache from a node. What a job still uses goes when that ends.
func (h *Host) Erase(repo string) {
	cache := h.Cache(repo)
	cache.Forget()
	for _, parent := range cache.list("", time.Time{}) {
		for _, name := range cache.list(parent, time.Time{}) {
			cache.drop(parent, name)
		}
		_ = os.Remove(filepath.Join(cache.dir, parent)) // unless it is in use
	}
	_ = os.Remove(cache.dir)
}

// Trim removes what crashes have left on a node and what no job has used since then. It goes on with what was used longest ago,
// until the rest takes no more than limit bytes. That counts the folders beside Dir, which other forges use.
//
// A disk may be smaller than the limit. Once a job has found it full, Trim removes all that is not in use.
func (h *Host) Trim(limit int64, since time.Time) {
	if h.wasFull.Load() {
		limit = 0
	}
	type entry struct {
		dir  string
		used time.Time
		size int64
	}
	var kept []entry
	var total int64
	root := filepath.Dir(h.Dir)
	names, _ := fs.Glob(os.DirFS(root), "*/*/*/*") // a forge, a repository, a kind of folder, a folder
	for _, name := range names {
		dir := filepath.Join(root, name)
		info, err := os.Stat(dir)
		if err != nil || (isWaste(dir) || info.ModTime().Before(since)) && h.removeIdle(dir) {
			continue
		}
		e := entry{dir, info.ModTime(), sizeOf(dir, info.ModTime())}
		kept, total = append(kept, e), total+e.size
	}
	slices.SortFunc(kept, func(x, y entry) int { return x.used.Compare(y.used) })
	for _, e := range kept {
		if total > limit && h.removeIdle(e.dir) {
			total -= e.size
		}
	}
}

const (
	blockSize = 4096
	// unmeasurable is the size of a folder that a command has made unreadable, and that so could hide any amount.
	unmeasurable = math.MaxInt64 >> 20
)

// sizeOf walks a folder only once for each use of it.
func sizeOf(dir string, used time.Time) (size int64) {
	note := filepath.Join(dir, sizeFile)
	var measured int64
	noted, _ := os.ReadFile(note)
	if _, err := fmt.Sscan(string(noted), &measured, &size); err == nil && measured == used.UnixNano() {
		return size
	}
	size = 0
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			size = min(size+min(info.Size(), unmeasurable)/blockSize*blockSize+blockSize, unmeasurable)
		} else if !os.IsNotExist(err) {
			size = unmeasurable
		}
		return nil
	})
	isNew := !exists(note)
	if os.WriteFile(note, fmt.Appendln(nil, used.UnixNano(), size), 0o600) == nil && isNew {
		_ = os.Chtimes(dir, time.Time{}, used) // which a new name has changed
	}
	return size
}
