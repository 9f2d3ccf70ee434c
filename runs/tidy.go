package runs

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// startTidying clears away what a crash left, and then the workspace of each Place that closes.
func (b *Book) startTidying() {
	seq := b.repo.Git.Snapshot().Seq()
	removeLeftovers := b.cache.Leftovers()
	b.spawn(func() func() {
		removeLeftovers()
		for _, placeID := range b.cache.Places() {
			b.tidy(placeID)
		}
		tail.Run(b.ctx, tail.Config{Repo: b.repo.Git, Step: func(_ context.Context, at *refs.Snapshot) (time.Time, error) {
			b.tidySince(seq, at)
			seq = at.Seq()
			return time.Time{}, nil
		}})
		return nil
	})
}

func (b *Book) tidySince(seq int, at *refs.Snapshot) {
	for entry, err := range b.repo.Git.EntriesAfter(seq, at) {
		if err != nil {
			return // the next start tidies up
		}
		for _, u := range entry.Updates {
			if id, isPlace := strings.CutPrefix(u.Ref, refs.Hidden+"places/"); isPlace {
				b.tidy(id)
			}
		}
	}
}

// tidy removes a Place's workspace if the Place is closed. A run that sleeps there is woken first, to fail.
func (b *Book) tidy(placeID string) {
	lane := b.lane(placeID)
	if len(lane) == 0 && !b.cache.Has(placeID) {
		return
	}
	switch p, err := b.repo.Places.Find(placeID); {
	case err != nil || p.State == places.Open:
	case len(lane) > 0:
		lane[0].rouse() // each pass tidies when it ends
	default:
		b.cache.Remove(placeID)
	}
}

// MayHaveUnused reports whether [Book.Expire] is worth opening the Book with this folder.
func MayHaveUnused(dir string, since time.Time) bool { return worker.HasUnused(dir, since) }

// Expire removes the workspaces and set-up caches that have not been used since then.
// A Place with an unfinished run keeps its workspace.
func (b *Book) Expire(since time.Time) {
	b.cache.Expire(since, func(placeID string) bool { return len(b.lane(placeID)) > 0 })
}

// Forget removes the copies of files that sandboxes were given, as after a purge or when a grant ends.
// A sandbox that is at work keeps its own until it ends.
func (b *Book) Forget() { b.cache.Forget() }
