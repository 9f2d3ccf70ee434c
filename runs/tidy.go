package runs

import (
	"os"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
)

// The folders in a Book's own.
const (
	placesDir  = "places" // a site for each open Place that has had a run
	setupDir   = "setup"  // a site for each cached result of the set-up hook
	historyDir = "trunk"
	scratchDir = "tmp"
)

// startTidying clears away what a crash left, and then the workspace of each Place that closes.
func (b *Book) startTidying() {
	at := b.repo.Git.Snapshot()
	leftovers, _ := os.ReadDir(b.path(scratchDir)) // a missing folder holds nothing
	b.spawn(func() func() {
		for _, entry := range leftovers {
			b.remove(b.path(scratchDir, entry.Name()))
		}
		sites, _ := os.ReadDir(b.path(placesDir))
		for _, entry := range sites {
			b.tidy(entry.Name())
		}
		for {
			select {
			case <-at.Superseded():
				at = b.tidySince(at)
			case <-b.ctx.Done():
				return nil
			}
		}
	})
}

func (b *Book) tidySince(then *refs.Snapshot) (now *refs.Snapshot) {
	now = b.repo.Git.Snapshot()
	for entry, err := range b.repo.Git.EntriesAfter(then.Seq(), now) {
		if err != nil {
			break // the next start tidies up
		}
		for _, u := range entry.Updates {
			if id, isPlace := strings.CutPrefix(u.Ref, refs.Hidden+"places/"); isPlace {
				b.tidy(id)
			}
		}
	}
	return now
}

// tidy removes a Place's workspace if the Place is closed. A run that sleeps there is woken first, to fail.
func (b *Book) tidy(placeID string) {
	if _, err := os.Lstat(b.path(placesDir, placeID)); err != nil {
		return
	}
	if p, err := b.repo.Places.Find(placeID); err == nil && p.State != places.Open {
		b.removeSite(placeID)
	}
}

// removeSite leaves the workspace of a Place that has an unfinished run.
func (b *Book) removeSite(placeID string) {
	site, trash := b.path(placesDir, placeID), b.path(scratchDir, refs.NewID())
	b.mu.Lock()
	lane := slices.Clone(b.lanes[placeID])
	if len(lane) == 0 {
		_ = os.Rename(site, trash) // the next start tries again
	}
	b.mu.Unlock()
	if len(lane) > 0 {
		lane[0].rouse() // each pass tidies when it ends
	}
	b.remove(trash)
}

func (b *Book) remove(path string) {
	if err := sandbox.RemoveAll(path); err != nil {
		b.runner.config.Log.Warn("a workspace is still on disk", "error", err)
	}
}
