package places

import (
	"context"
	"maps"
	"slices"

	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
)

// PeerPush is a push that was first made on another forge. It keeps the IDs that it had there.
type PeerPush struct {
	Push
	ID       string
	Owner    string            // of a Place that it opens, if not the pusher
	PlaceIDs map[string]string // by ref
}

// PushFromPeer is like [Store.Push], but makes one attempt, and returns [refs.ErrStale] if another transaction came first.
func (s *Store) PushFromPeer(ctx context.Context, by identity.Principal, push PeerPush) (Outcome, error) {
	if s.linkTask(by, &push.Task) != nil {
		push.Task = "" // the code is worth more than its link to a task
	}
	return s.apply(ctx, pushRequest{Push: push.Push, kind: KindPush, by: by, owner: push.Owner, id: push.ID, ids: push.PlaceIDs})
}

// OpenNamed returns the open Place of a branch, or nil. It is shared with the index, and must not be changed.
func (s *Store) OpenNamed(branch string) (*refs.Snapshot, *Place, error) {
	at, open, err := s.index.Named(branch)
	return at, open[0], err
}

// dropAmbiguousIDs gives a peer's Place a new ID if the one that the peer chose is the name of a Place here.
// Commands try a word as an ID first, so it would answer to that name. checkUpdates guards the other direction.
func (s *Store) dropAmbiguousIDs(m *pushRequest) error {
	m.ids = maps.Clone(m.ids)
	for ref, id := range m.ids {
		if _, p, err := s.index.Find(id); err != nil {
			return err
		} else if p != nil && p.ID != id {
			delete(m.ids, ref)
		}
	}
	return nil
}

// stacked fits a peer's held push onto the earlier one that it builds on. Both were sent against the same branch, since the first had not entered.
func stacked(at *refs.Snapshot, objects *refs.Quarantine, updates []refs.Update) []refs.Update {
	updates = slices.Clone(updates)
	for i, u := range updates {
		if now := at.Get(u.Ref); !now.IsZero() && !u.New.IsZero() && now != u.New {
			if forward, _ := objects.History().Reaches(u.New, now); forward { // or else it is refused as moved
				updates[i].Old = now
			}
		}
	}
	return updates
}
