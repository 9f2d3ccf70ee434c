package refs

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// Synced is what the entry for a sync adds to an outbox.
type Synced struct {
	// Shadowed holds the home's value of each ref that keeps its local one.
	Shadowed map[string]object.ID `json:"shadowed,omitempty"`
	// Again lists local chains that the home had refused and now has, so that it is offered what it missed of them.
	Again []Update `json:"again,omitempty"`
	// Unpurged lists the refs that kept a local value through a purge. A sync that replaces one of them counts as a purge too.
	Unpurged []string `json:"unpurged,omitempty"`
}

// Offered lists what an entry of an outbox asks the home to take.
func (e Entry) Offered() []Update {
	if e.Synced != nil {
		return e.Synced.Again
	}
	return e.Updates
}

// outboxFrom lists an outbox backwards, without the updates of syncs. The latest sync is cached,
// because every round reads it, and a first sync is large: it moves every ref.
func (r *Replication) outboxFrom(tip object.ID) iter.Seq2[Entry, error] {
	return walkEntries(tip, func(entry *Entry) error {
		known := r.latestSync.Load()
		if known != nil && known.ID == entry.ID {
			*entry = *known
			return nil
		}
		err := ReadRecord(r.repo, entry.ID, ledgerVersion, entry)
		if err == nil && entry.Synced != nil {
			if entry.Updates = nil; known == nil || entry.Seq > known.Seq {
				r.latestSync.Store(new(*entry))
			}
		}
		return err
	})
}

// shadows reads an outbox backwards. It returns the home's value of each ref that has a local one, and the latest sync's Unpurged.
func shadows(outbox iter.Seq2[Entry, error]) (atHome map[string]object.ID, unpurged []string, err error) {
	atHome = map[string]object.ID{}
	for entry, err := range outbox {
		if err != nil {
			return nil, nil, err
		}
		if entry.Synced != nil {
			maps.Copy(atHome, entry.Synced.Shadowed)
			return atHome, entry.Synced.Unpurged, nil
		}
		for _, u := range entry.Updates {
			atHome[u.Ref] = u.Old
		}
	}
	return atHome, nil, nil
}

// Shadowed gives the home's value of each ref that local work hides on a follower. Their objects must be kept.
func (r *Replication) Shadowed() (map[string]object.ID, error) {
	atHome, _, err := shadows(r.outboxFrom(r.repo.Snapshot().Get(OutboxRef)))
	return atHome, err
}

// Outbox lists, oldest first, the entries that the home has yet to take, and the last one that it took.
func (r *Replication) Outbox() (waiting []Entry, taken object.ID, err error) {
	at := r.repo.Snapshot()
	taken = at.Taken(r.fingerprint())
	waiting, err = r.waiting(at, at.Home().Settled, taken)
	return waiting, taken, err
}

func (r *Replication) fingerprint() string {
	return ssh.FingerprintSHA256(r.repo.storage.key.PublicKey())
}

// lastByOldKey returns the number of the outbox's latest entry from before a key rotation, or zero. No home accepts such entries any more.
func (r *Replication) lastByOldKey(at *Snapshot) (int, error) {
	for entry, err := range r.outboxFrom(at.Get(OutboxRef)) {
		if err != nil {
			return 0, err
		}
		if signer, err := signerOf(r.repo, entry.ID); err != nil || ssh.FingerprintSHA256(signer) != r.fingerprint() {
			return entry.Seq, err
		}
	}
	return 0, nil
}

func (r *Replication) waiting(at *Snapshot, settled int, taken object.ID) (entries []Entry, err error) {
	for entry, err := range r.outboxFrom(at.Get(OutboxRef)) {
		if err != nil {
			return nil, err
		}
		if entry.Seq <= settled || entry.ID == taken {
			break
		}
		if len(entry.Offered()) > 0 {
			entries = append(entries, entry)
		}
		if entry.Seq == settled+1 {
			break // without reading the next, which may be large
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// aliases lists the short names that a follower gives its own Places beside the home's, with their heads.
func (s *Snapshot) aliases(t NameMap) iter.Seq2[string, object.ID] {
	return func(yield func(string, object.ID) bool) {
		for name, id := range s.Under(Heads + t.Alias + "/") {
			if short := Heads + t.Place(strings.TrimPrefix(name, Heads)); short != name && !yield(short, id) {
				return
			}
		}
	}
}

// clashes lists a follower's Places whose short names are not free in the home's refs.
func (s *Snapshot) clashes(as string) (names []string) {
	for name, id := range s.Under(Heads + as + "/") {
		short := strings.TrimPrefix(name, Heads+as+"/")
		u := Update{Ref: Heads + short, New: id}
		if !s.Get(u.Ref).IsZero() || !s.Get(Tags+short).IsZero() || overlap(u.Ref, s.headTarget()) || CheckName(u.Ref) != nil || s.CheckRoom([]Update{u}) != nil {
			names = append(names, short)
		}
	}
	return names
}

// overlap reports whether two refs are one, or one would be the folder of the other.
func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// ledgerState returns a copy of the refs without a follower's local work. The caller holds the write lock, and may change the copy.
func (r *Replication) ledgerState() (*Snapshot, error) {
	at := r.repo.Snapshot()
	state := at.fork()
	if !at.Follows() {
		return state, nil
	}
	atHome, err := r.Shadowed()
	for name, id := range atHome {
		state.set(name, id)
	}
	for name := range maps.Collect(state.aliases(at.home.NameMap)) {
		state.set(name, object.ID{})
	}
	state.set(OutboxRef, object.ID{})
	state.home, state.seq = nil, at.home.Seq
	return state, err
}

// LedgerAfter is [Repo.EntriesAfter] for the ledger, whoever writes it.
func (r *Repo) LedgerAfter(seq int, from *Snapshot) iter.Seq2[Entry, error] {
	return r.entriesAfter(seq, from.Ledger())
}

// Applied lists, newest first, what an entry stands for: the home's entries if it is a sync, or else itself.
func (r *Repo) Applied(entry Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if entry.Synced == nil {
			yield(entry, nil)
			return
		}
		for _, u := range entry.Updates {
			if u.Ref != LedgerRef {
				continue
			}
			for applied, err := range entriesFrom(r, u.New) {
				if applied.ID == u.Old || !yield(applied, err) {
					return
				}
			}
		}
	}
}
