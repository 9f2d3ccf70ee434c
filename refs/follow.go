package refs

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

// Pulled is what a follower has learned from its home.
type Pulled struct {
	Incoming
	Peer, Alias string // as in a [NameMap]
	Writer      bool
	// Keep is called for each ref that has a local value, and returns the refs that must keep their local values
	// because of it. A ref whose work still waits for the home keeps its value in any case.
	Keep func(ref string, waiting bool, home *Snapshot) ([]string, error)
	// Again is called when the home first has a chain that was only local. It says whether to offer that chain again.
	Again func(Update) bool
}

// Follow makes an empty repository in dir, which must not exist. It is whole after its first [Replication.Sync].
func (s *Storage) Follow(dir string) (*Repo, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	first := emptySnapshot()
	first.home = &Home{NameMap: NameMap{ID: NewID()}}
	r, err := s.begin(dir, first)
	if err != nil {
		return nil, err
	}
	// Git must take the folder for a repository before the first pack can be received.
	if err := os.Mkdir(filepath.Join(dir, "refs"), 0o700); err != nil {
		return r, err
	}
	return r, r.files.Pack(first.all(), first.headTarget())
}

// Sync verifies the home's entries, and applies them as one transaction. They are not judged again.
// Only one Sync or [Replication.Adopt] may be under way.
func (r *Replication) Sync(ctx context.Context, in Pulled) error {
	r.repo.writeMu.Lock()
	before := r.repo.Snapshot()
	state, err := r.ledgerState()
	r.repo.writeMu.Unlock()
	if err != nil {
		return err
	}
	if !before.Follows() {
		return fault.New(fault.Conflict, "this forge is the repository's home")
	}
	wasShort := maps.Collect(state.aliases(before.home.NameMap))
	ledger, err := r.audit(ctx, state, before.home.Key, in.Incoming)
	if err != nil {
		return err
	}
	for name := range wasShort {
		ledger.moved[name] = true
	}
	r.syncing.Lock()
	defer r.syncing.Unlock()
	tx, err := r.planSync(ledger, in)
	if err != nil || tx.Kind == "" {
		return err
	}
	if tx.Kind == KindPurge && before.seq > 0 { // a first sync brings nothing that was erased
		if err := r.repo.Maintenance.BeginPurge(); err != nil {
			return err
		}
	}
	_, err = r.repo.commit(ctx, tx)
	return err
}

// planSync gives each ref the home's value, unless local work shadows it. Its Kind is empty if nothing would change.
func (r *Replication) planSync(ledger *audited, in Pulled) (tx Transaction, err error) {
	at := r.repo.Snapshot()
	home := &Home{NameMap: NameMap{at.home.ID, in.Peer, in.Alias, ledger.clashes(in.Alias)}, Key: ledger.key, Seq: ledger.seq, Writer: in.Writer, Settled: at.home.Settled}
	if in.Whole { // the home may have lost work that it once took
		if home.Settled, err = r.lastByOldKey(at); err != nil {
			return tx, err
		}
	}
	waiting, err := r.waiting(at, home.Settled, ledger.Taken(r.fingerprint()))
	if err != nil {
		return tx, err
	}
	local, unpurged, err := shadows(r.outboxFrom(at.Tip()))
	if err != nil {
		return tx, err
	}
	if home.Settled = at.seq; len(waiting) > 0 {
		home.Settled = waiting[0].Seq - 1
	}
	short := maps.Collect(ledger.aliases(home.NameMap))
	kept, err := keptRefs(local, waiting, ledger, in)
	synced := &Synced{Shadowed: map[string]object.ID{}}
	tx = Transaction{Actor: Actor{Name: r.repo.Forge().Name}, Trunk: ledger.trunk, Objects: in.Objects,
		repo: ledger.repo, home: home, synced: synced, federation: new(ledger.federated()), reaches: ledger.tips}
	names := slices.Concat(slices.Collect(maps.Keys(ledger.moved)), slices.Collect(maps.Keys(local)), slices.Collect(maps.Keys(short)), kept)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		u := Update{name, at.Get(name), cmp.Or(short[name], ledger.Get(name))}
		if name != ledger.headTarget() && isShadowed(at, name, kept) {
			synced.Shadowed[name] = ledger.Get(name)
			continue
		}
		if u.Old == u.New {
			continue
		}
		tx.Updates = append(tx.Updates, u)
		if was, ok := local[name]; ok && was.IsZero() && !u.Old.IsZero() && !u.New.IsZero() && in.Again(u) {
			synced.Again = append(synced.Again, Update{Ref: name, New: u.Old})
		}
	}
	was := *at.home
	was.Settled = home.Settled
	if len(tx.Updates) > 0 || !reflect.DeepEqual(was, *home) {
		tx.Kind = kindSync
	}
	if frees := synced.carryPurge(unpurged, ledger.purged); frees || ledger.purged {
		tx.Kind = KindPurge
	}
	return tx, err
}

// carryPurge records which refs still hold local work from before a purge. It reports whether any other such ref now has the home's value.
func (s *Synced) carryPurge(before []string, purged bool) (frees bool) {
	for _, name := range before {
		// What is offered again must stay until it has been sent.
		if _, kept := s.Shadowed[name]; kept || len(s.Again) > 0 {
			s.Unpurged = append(s.Unpurged, name)
		}
	}
	if purged {
		s.Unpurged = slices.Sorted(maps.Keys(s.Shadowed))
	}
	return len(s.Unpurged) < len(before)
}

func keptRefs(local map[string]object.ID, waiting []Entry, ledger *audited, in Pulled) (kept []string, err error) {
	waits := map[string]bool{}
	for _, entry := range waiting {
		for _, u := range entry.Updates {
			waits[u.Ref] = waits[u.Ref] || entry.Synced == nil
		}
	}
	for name := range local {
		others, err := in.Keep(name, waits[name], ledger.Snapshot)
		if err != nil {
			return nil, err
		}
		if kept = append(kept, others...); waits[name] {
			kept = append(kept, name)
		}
	}
	slices.Sort(kept)
	return kept, nil
}

// isShadowed reports whether a ref keeps its local value. A branch of the home's is also hidden if its name conflicts with a local one, as dev does with dev/x.
func isShadowed(at *Snapshot, name string, kept []string) bool {
	if _, found := slices.BinarySearch(kept, name); found {
		return true
	}
	return strings.HasPrefix(name, Heads) && at.Get(name).IsZero() &&
		slices.ContainsFunc(kept, func(other string) bool { return overlap(name, other) && !at.Get(other).IsZero() })
}
