package refs

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

const adviceOnPeers = "nothing was applied, and this copy is as it was; ask that forge's admin what has happened"

// Replication keeps a repository's ledger in step with its copies on other forges, and moves it between them.
// The forge that writes the ledger is the repository's home, and the others are its followers.
type Replication struct {
	repo       *Repo
	frozen     atomic.Pointer[fault.Error]
	syncing    sync.RWMutex          // on a follower, keeps local work from making a sync stale
	latestSync atomic.Pointer[Entry] // of a follower, without its updates
}

// Incoming is another forge's copy of the ledger, as far as it goes beyond this one's.
type Incoming struct {
	Objects *Quarantine
	Tip     object.ID
	Signer  ssh.PublicKey // the key that is trusted to vouch for it
	Whole   bool          // it starts from the first entry, and replaces this copy wherever they differ
	// Accept, if set, may still refuse entries that have passed the audit. It can call [Quarantine.Blobs].
	Accept func(purges bool) error
}

// Fork is two different signed entries with one number, as git commits.
type Fork struct {
	Seq    int    `json:"seq"`
	Ours   string `json:"ours"`
	Theirs string `json:"theirs"`
}

// Error says what the two entries prove.
func (f *Fork) Error() string {
	ours, theirs := object.Sum(object.KindCommit, []byte(f.Ours)), object.Sum(object.KindCommit, []byte(f.Theirs))
	return fault.New(fault.Conflict, "the ledger has forked: two different entries are signed as number %d, commit %s here and commit %s there",
		f.Seq, ours.Short(), theirs.Short()).Error()
}

// EntryAt finds one of the ledger's entries, at a cost that grows with its distance from the latest.
func (r *Replication) EntryAt(at *Snapshot, seq int) (found Entry, err error) {
	for entry, readErr := range r.repo.LedgerAfter(seq-1, at) {
		found, err = entry, readErr
	}
	return found, err
}

// Continues reports whether the ledger goes through a position.
func (r *Replication) Continues(at *Snapshot, from Position) (bool, error) {
	if from.Seq <= 0 {
		return from.Entry.IsZero(), nil
	}
	entry, err := r.EntryAt(at, from.Seq)
	return !entry.ID.IsZero() && entry.ID == from.Entry, err
}

// WriteSince packs the entries after a position that the ledger continues, and what the refs that they moved reach now.
func (r *Replication) WriteSince(ctx context.Context, w io.Writer, at *Snapshot, from Position) error {
	moved := map[string]Update{}
	for entry, err := range r.repo.LedgerAfter(from.Seq, at) {
		if err != nil {
			return err
		}
		for _, u := range entry.Updates {
			if later, ok := moved[u.Ref]; ok {
				u.New = later.New
			}
			moved[u.Ref] = u
		}
	}
	wants, haves := []object.ID{at.Ledger().Entry}, []object.ID{from.Entry}
	if _, ok := moved[at.headTarget()]; !ok {
		haves = append(haves, at.TrunkTip())
	}
	for _, u := range moved {
		wants, haves = append(wants, u.New), append(haves, u.Old)
	}
	return r.repo.WritePack(ctx, w, slices.DeleteFunc(wants, object.ID.IsZero), haves)
}

// audited is the state of the ledger after incoming entries that are valid and complete.
type audited struct {
	*Snapshot
	key    string
	moved  map[string]bool
	tips   []Update // that the objects must be kept for
	purged bool
}

// audit checks incoming entries, and applies them to state, which is this copy's ledger.
func (r *Replication) audit(ctx context.Context, state *Snapshot, key string, in Incoming) (*audited, error) {
	out := &audited{moved: map[string]bool{}}
	if in.Whole {
		for name := range state.all() {
			out.moved[name] = true
		}
		repo := state.repo
		state, key = emptySnapshot(), ""
		state.repo = repo
	}
	a := &auditor{src: in.Objects, trusted: []ssh.PublicKey{in.Signer}, advice: adviceOnPeers, state: state, key: key}
	chain, joined, err := chainSince(in.Objects, state.Tip(), in.Tip, func(id object.ID) bool {
		var entry Entry
		return ReadRecord(in.Objects, id, ledgerVersion, &entry) != nil || entry.Seq <= state.seq
	})
	switch {
	case err == nil && in.Tip.IsZero():
		err = a.invalid("it sent no ledger")
	case err == nil && !joined:
		err = r.explainDivergence(a, chain)
	case err == nil:
		err = a.replay(chain, func(entry Entry) {
			out.purged = out.purged || entry.Kind == KindPurge
			for _, u := range entry.Updates {
				out.moved[u.Ref] = true
			}
		})
	}
	if err == nil {
		out.Snapshot, out.key, out.moved[LedgerRef] = state, a.key, true
		for _, name := range slices.Sorted(maps.Keys(out.moved)) {
			out.tips = append(out.tips, Update{Ref: name, New: state.Get(name)})
		}
		in.Objects.connected, err = in.Objects.reach(ctx, out.tips)
	}
	if missing, ok := errors.AsType[*object.MissingError](err); ok {
		err = a.invalid("objects are missing from what it sent: %s is one", missing.ID)
	} else if broken, ok := errors.AsType[*object.MalformedError](err); ok {
		err = a.invalid("%v", broken)
	}
	if err == nil && in.Accept != nil {
		err = in.Accept(out.purged)
	}
	return out, err
}

// explainDivergence says what is wrong with a chain that does not continue from this copy's latest entry.
func (r *Replication) explainDivergence(a *auditor, chain []object.ID) error {
	theirs := Entry{ID: chain[0]}
	data, err := readCommit(a.src, theirs.ID)
	if err != nil {
		return err
	}
	if err := ReadRecord(a.src, theirs.ID, ledgerVersion, &theirs); err != nil {
		return err
	}
	if theirs.repoID() != a.state.repo {
		return a.invalid("its entry %d (commit %s) is from another repository: it belongs to %s, not to %s",
			theirs.Seq, theirs.ID.Short(), theirs.repoID().Short(), a.state.repo.Short())
	}
	ours, err := r.EntryAt(r.repo.Snapshot(), max(theirs.Seq, 1))
	switch {
	case err != nil:
		return err
	case ours.ID == theirs.ID && len(chain) == 1:
		return fault.New(fault.Conflict, "its ledger has been rolled back: it ends at entry %d, and this copy has %d entries", theirs.Seq, a.state.seq).
			Hint("this copy is as it was. If that forge was put back from a copy, its admin must use `bailey restore`, or leave an empty file named restored in its data directory, and start it again")
	case ours.Seq != theirs.Seq || ours.ID == theirs.ID:
		return a.invalid("its entries are missing or out of order: they do not lead back to entry %d", a.state.seq)
	}
	kept, err := readCommit(r.repo, ours.ID)
	if err != nil {
		return err
	}
	ourSigner, err := object.SignedBy(kept)
	if err != nil {
		return err
	}
	signer, err := object.SignedBy(data)
	switch {
	case err != nil || (KeyLine(signer) != KeyLine(ourSigner) && KeyLine(signer) != KeyLine(a.trusted[0])):
		return a.invalid("its entry %d (commit %s) has a bad signature", theirs.Seq, theirs.ID.Short())
	case theirs.Kind == kindEpoch || theirs.Kind == kindAdopt:
		return fault.New(fault.Conflict, "it began a new epoch at entry %d, without the entries %[1]d to %d that this copy has", theirs.Seq, a.state.seq).
			Hint("save what you need of those; then an admin here can take its ledger as it is with `repo sync {repo} --reset`")
	}
	return &Fork{theirs.Seq, string(kept), string(data)}
}

// Reclaim takes back entries that this forge once wrote and has lost, from a follower that kept them.
func (r *Replication) Reclaim(ctx context.Context, in Incoming) error {
	r.repo.writeMu.Lock()
	defer r.repo.writeMu.Unlock()
	if err := r.repo.whyStopped(); err != nil {
		return err
	}
	w := r.repo.newWriter()
	in.Signer = r.repo.storage.key.PublicKey()
	ledger, err := r.audit(ctx, w.after, KeyLine(in.Signer), in)
	if err != nil {
		return err
	}
	if ledger.purged {
		if err := r.repo.Maintenance.BeginPurge(); err != nil {
			return err
		}
	}
	admitted, err := in.Objects.admit(ctx, ledger.tips)
	if err != nil {
		return err
	}
	w.newPacks = admitted.stage(w.batch)
	return r.install(w)
}
