package host

import (
	"context"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

// broadcast wakes all who wait, and costs nothing while nobody does.
type broadcast struct {
	mu   sync.Mutex
	next chan struct{}
}

// Changed is closed at the next change anywhere in the forge. It says nothing of what changed,
// so whoever wakes must look again, with their own permissions.
func (h *Host) Changed() <-chan struct{} {
	h.changes.mu.Lock()
	defer h.changes.mu.Unlock()
	if h.changes.next == nil {
		h.changes.next = make(chan struct{})
	}
	return h.changes.next
}

// Announce reports a change that no ledger records, such as a held push.
func (h *Host) Announce() {
	h.changes.mu.Lock()
	defer h.changes.mu.Unlock()
	if h.changes.next != nil {
		close(h.changes.next)
		h.changes.next = nil
	}
}

func (h *Host) announceEntries(r *Repo) (stop func()) {
	opened := r.Git.Snapshot()
	return tail.Start(context.Background(), tail.Config{Repo: r.Git, Step: func(_ context.Context, at *refs.Snapshot) (time.Time, error) {
		if at != opened {
			opened = nil // so that it can be freed
			r.markUsed()
			h.Announce()
		}
		return time.Time{}, nil
	}})
}
