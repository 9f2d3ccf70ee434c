package runs

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// unusedSince names the sites in a folder that no sandbox has started on since then.
func unusedSince(dir string, since time.Time) (names []string) {
	sites, _ := os.ReadDir(dir) // a missing folder holds nothing
	for _, entry := range sites {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(since) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// MayHaveUnused reports whether [Book.Expire] is worth opening the Book with this folder.
func MayHaveUnused(dir string, since time.Time) bool {
	return len(unusedSince(filepath.Join(dir, placesDir), since))+len(unusedSince(filepath.Join(dir, setupDir), since)) > 0
}

// Expire removes the workspaces and set-up caches that have not been used since then.
// A Place with an unfinished run keeps its workspace.
func (b *Book) Expire(since time.Time) {
	for _, placeID := range unusedSince(b.path(placesDir), since) {
		b.removeSite(placeID)
	}
	for _, key := range unusedSince(b.path(setupDir), since) {
		b.removeSetup(key)
	}
}

// Forget removes the copies of history and files that sandboxes were given, as after a purge.
func (b *Book) Forget(ctx context.Context) error {
	b.Expire(time.Now().Add(time.Second))
	b.trunkHistory.Lock()
	defer b.trunkHistory.Unlock()
	dir := b.path(historyDir)
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	if err := cmp.Or(os.RemoveAll(filepath.Join(dir, "tips")), os.RemoveAll(filepath.Join(dir, "pack"))); err != nil {
		return err
	}
	// A sandbox may have the folder mounted, and need the history that remains.
	j := job{Book: b, objects: b.repo.Git.NewQuarantine()}
	defer j.objects.Close()
	return j.extendHistory(ctx, dir, b.repo.Git.Snapshot().TrunkTip(), object.ID{})
}

// CheckFinished refuses updates that would rewrite the records of a run while it works from them.
func CheckFinished(at *refs.Snapshot, updates []refs.Update) error {
	var unfinished []string
	for _, u := range updates {
		if id, isRun := strings.CutPrefix(u.Ref, RefPrefix); isRun && !at.Get(activePrefix+id).IsZero() {
			unfinished = append(unfinished, id)
		}
	}
	if unfinished == nil {
		return nil
	}
	return fault.New(fault.Conflict, "this would rewrite runs that have not finished: %s", strings.Join(unfinished, ", ")).
		Hint("wait for them, or end each with `run cancel REPO ID`; `run retry` continues one afterwards")
}
