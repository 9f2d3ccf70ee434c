package refs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// Adopt makes a follower the home. One entry names both keys, and brings into the ledger whatever
// the follower has of its own, under the names that it has here.
func (r *Replication) Adopt(by Actor) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	r.repo.writeMu.Lock()
	defer r.repo.writeMu.Unlock()
	at := r.repo.Snapshot()
	if !at.Follows() {
		return cmp.Or[error](r.writableAt(at), fault.New(fault.Conflict, "this forge is already the repository's home").Hint("only a follower adopts"))
	}
	w := r.repo.newWriter()
	ledger, err := r.ledgerState()
	local, shadowsErr := r.Shadowed()
	if err = cmp.Or(r.repo.whyStopped(), err, shadowsErr, w.loadSigners(ledger)); err != nil {
		return err
	}
	values := map[string]object.ID{}
	for name := range local {
		values[name] = at.Get(name)
	}
	for short := range ledger.aliases(at.home.NameMap) {
		values[short], values[Heads+at.home.Alias+"/"+short[len(Heads):]] = at.Get(short), object.ID{}
	}
	f := ledger.federated()
	f.NameMaps, f.Epoch, f.Key = at.nameMaps(), ledger.seq+1, KeyLine(r.repo.storage.key.PublicKey())
	tx := Transaction{Kind: kindAdopt, Actor: by, Objects: r.repo.NewQuarantine(), federation: &f, handover: &Handover{at.home.Key, f.Key}}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if u := (Update{name, ledger.Get(name), values[name]}); u.Old != u.New {
			tx.Updates = append(tx.Updates, u)
		}
	}
	if err := ledger.check(tx); err != nil {
		return err
	}
	w.after = ledger
	if err := w.add(&pending{Transaction: tx, admitted: &admission{}}); err != nil {
		return err
	}
	// The repository is a follower for as long as it has an outbox. The checkpoint removes that last.
	r.repo.files = reffiles.New(r.repo.dir, r.repo.scratch, LedgerRef)
	if err = r.install(w); err != nil {
		r.repo.stopped.Store(errUncertain)
	}
	return err
}

func (w *writer) loadSigners(from *Snapshot) (err error) {
	w.signers.commit = from.Get(signersRef)
	w.signers.lines, err = readSigners(w.repo, w.signers.commit)
	return err
}

// install commits a writer whose refs did not come from this repository's own entries, one by one.
func (r *Replication) install(w *writer) error {
	before := r.repo.Snapshot()
	err := w.commit()
	if err != nil && !errors.Is(err, durable.ErrUncertain) {
		return err
	}
	if err == nil {
		err = cmp.Or(r.repo.files.Pack(w.after.all(), w.after.headTarget()), durable.Sync(filepath.Join(r.repo.dir, Hidden)), w.loadSigners(w.after))
	}
	if err != nil {
		r.repo.stopped.Store(errUncertain)
		return err
	}
	r.repo.signers = w.signers
	r.repo.current.Store(w.after)
	close(before.next)
	return nil
}

// HandOver names the key that signs the ledger from now on. This forge can then write no more.
func (r *Replication) HandOver(ctx context.Context, by Actor, to ssh.PublicKey) error {
	handover := &Handover{KeyLine(r.repo.storage.key.PublicKey()), KeyLine(to)}
	return r.decree(ctx, Transaction{Kind: kindHandover, Actor: by, handover: handover}, func(f *Federation, _ int) { f.Key = handover.To })
}

// NewEpoch lets a restored home go on without the entries that it has lost.
func (r *Replication) NewEpoch(ctx context.Context, by Actor) error {
	return r.decree(ctx, Transaction{Kind: kindEpoch, Actor: by, thaws: true}, func(f *Federation, seq int) { f.Epoch = seq })
}

func (r *Replication) decree(ctx context.Context, tx Transaction, change func(f *Federation, seq int)) error {
	for {
		at := r.repo.Snapshot()
		if err := at.AtHome("sign a " + tx.Kind); err != nil {
			return err
		}
		tx.federation, tx.Assumes = new(at.federated()), map[string]object.ID{LedgerRef: at.Tip()}
		change(tx.federation, at.seq+1)
		if _, err := r.repo.Commit(ctx, tx); !errors.Is(err, ErrStale) {
			return err
		}
	}
}

// Rotate passes the ledger in dir, which is not open, to the same forge's next key. It can be repeated after a crash.
func (s *Storage) Rotate(ctx context.Context, dir string, next ssh.Signer) error {
	r, err := s.Open(dir)
	if err != nil {
		return err
	}
	defer r.Close()
	at, by := r.Snapshot(), Actor{Name: r.Forge().Name}
	switch {
	case at.Follows():
		return nil
	case !r.Replication.HandedOver(at):
		err = r.Replication.HandOver(ctx, by, next.PublicKey())
	case at.federation.Key != KeyLine(next.PublicKey()):
		return nil // another forge has it
	}
	if err != nil {
		return err
	}
	// An entry by the next key vouches for all before it, so a reader needs no key but the latest.
	r.storage = &Storage{git: s.git, cache: s.cache, key: next, log: s.log, maxPack: s.maxPack}
	_, err = r.Commit(ctx, Transaction{Kind: kindRotate, Actor: by})
	return err
}
