package core

import (
	"sync"

	"github.com/bailey-forge/bailey/refs"
)

// broadcast wakes all who wait, and costs nothing while nobody does.
type broadcast struct {
	mu   sync.Mutex
	next chan struct{}
}

// Changed is closed at the next change anywhere in the forge. It says nothing of what changed,
// so whoever wakes must look again, with their own permissions.
func (c *Core) Changed() <-chan struct{} {
	c.changes.mu.Lock()
	defer c.changes.mu.Unlock()
	if c.changes.next == nil {
		c.changes.next = make(chan struct{})
	}
	return c.changes.next
}

// Announce reports a change that no ledger records, such as a held push.
func (c *Core) Announce() {
	c.changes.mu.Lock()
	defer c.changes.mu.Unlock()
	if c.changes.next != nil {
		close(c.changes.next)
		c.changes.next = nil
	}
}

func (c *Core) announceEntries(git *refs.Repo, closed <-chan struct{}) {
	for at := git.Snapshot(); ; c.Announce() {
		select {
		case <-at.Superseded():
			at = git.Snapshot()
		case <-closed:
			return
		}
	}
}
