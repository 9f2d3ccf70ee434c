package runs

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/internal/worker"
)

// startTidying clears away what a crash left, and then the workspace of each Place that closes.
func (m *Manager) startTidying() {
	seq := m.repo.Git.Snapshot().Seq()
	removeLeftovers := m.cache.Leftovers()
	m.spawn(func() func() {
		removeLeftovers()
		for _, placeID := range m.cache.Places() {
			m.tidy(strings.TrimSuffix(placeID, previewSuffix))
		}
		tail.Run(m.ctx, tail.Config{Repo: m.repo.Git, Step: tail.Updates(m.repo.Git, seq, m.tidyUpdated)})
		return nil
	})
}

func (m *Manager) tidyUpdated(_ context.Context, updates iter.Seq2[refs.Update, error]) error {
	for u, err := range updates {
		if id, isPlace := strings.CutPrefix(u.Ref, places.RefPrefix); isPlace && err == nil { // after an error, the next start tidies up
			m.tidy(id)
		}
	}
	return nil
}

// tidy removes a Place's workspace if the Place is closed. A run that sleeps there is woken first, to fail.
func (m *Manager) tidy(placeID string) {
	PreviewsOf(m).tidy(placeID)
	queue := m.queue(placeID)
	if len(queue) == 0 && !m.cache.Has(placeID) {
		return
	}
	switch p, err := m.repo.Places.Find(placeID); {
	case err != nil || p.State == places.Open:
	case len(queue) > 0:
		queue[0].wakeEarly() // each pass tidies when it ends
	default:
		m.cache.Remove(placeID)
	}
}

// MayHaveUnused reports whether [Manager.Expire] is worth opening the Manager with this folder.
func MayHaveUnused(dir string, since time.Time) bool { return worker.HasUnused(dir, since) }

// Expire removes the workspaces and set-up caches that have not been used since then.
// A Place with an unfinished run keeps its workspace.
func (m *Manager) Expire(since time.Time) {
	m.cache.Expire(since, func(placeID string) bool { return len(m.queue(placeID)) > 0 })
}

// Forget removes the copies of files that sandboxes were given, as after a purge or when a grant ends.
// A sandbox that is at work keeps its own until it ends.
func (m *Manager) Forget() {
	m.cache.Forget()
	m.runner.forgetOnNodes(m.dir)
}
