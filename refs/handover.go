package refs

import (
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
		if err := r.writableAt(at); err != nil {
			return err
		}
		return fault.New(fault.Conflict, "this forge is already the repository's home").Hint("only a follower adopts")
	}
	if err := r.repo.whyStopped(); err != nil {
		return err
	}
	ledger, err := r.ledgerState()
	if err != nil {
		return err
	}
	local, err := r.Shadowed()
	if err != nil {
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
	w := r.repo.newWriter()
	w.after = ledger
	if err := w.loadSigners(); err != nil {
		return err
	}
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

func (w *writer) loadSigners() (err error) {
	w.signers.commit = w.after.Get(signersRef)
	w.signers.lines, err = readSigners(w.repo, w.signers.commit)
	return err
}

// install commits a writer whose snapshot was replaced as a whole, so it rewrites all the ref files.
func (r *Replication) install(w *writer) (err error) {
	if err = w.commit(); err != nil && !errors.Is(err, durable.ErrUncertain) {
		return err
	}
	defer func() {
		if err != nil { // the ledger on disk may now be ahead of the snapshot
			r.repo.stopped.Store(errUncertain)
		}
	}()
	if err != nil {
		return err
	}
	if err := r.repo.files.Pack(w.after.all(), w.after.headTarget()); err != nil {
		return err
	}
	if err := durable.Sync(filepath.Join(r.repo.dir, Hidden)); err != nil {
		return err
	}
	if err := w.loadSigners(); err != nil {
		return err
	}
	w.publish()
	return nil
}

// HandOver names the key that signs the ledger from now on. This forge can then write no more.
func (r *Replication) HandOver(ctx context.Context, by Actor, to ssh.PublicKey) error {
	handover := &Handover{KeyLine(r.repo.storage.key.PublicKey()), KeyLine(to)}
	return r.commitFederation(ctx, Transaction{Kind: kindHandover, Actor: by, handover: handover}, func(f *Federation, _ int) { f.Key = handover.To })
}

// NewEpoch lets a restored home go on without the entries that it has lost.
func (r *Replication) NewEpoch(ctx context.Context, by Actor) error {
	return r.commitFederation(ctx, Transaction{Kind: kindEpoch, Actor: by, ignoresFreeze: true}, func(f *Federation, seq int) { f.Epoch = seq })
}

func (r *Replication) commitFederation(ctx context.Context, tx Transaction, change func(f *Federation, seq int)) error {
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
