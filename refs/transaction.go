package refs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// ErrStale means that another transaction came first. Decide again from a new [Snapshot].
var ErrStale = fault.New(fault.Conflict, "the repository changed meanwhile").Hint("try again")

var (
	errClosed    = fault.New(fault.Conflict, "the repository has been closed").Hint("check that it still exists, then try again")
	errUncertain = fault.New(fault.Conflict, "the disk failed to confirm a write, so this repository is read-only").
			Hint("ask the forge's admin to check the disk, and restart the forge")
	errUnrepaired = fault.New(fault.Conflict, "this repository could not be checked after a crash, so it is read-only").
			Hint("ask the forge's admin to run `bailey doctor`, and restart the forge")
	errLongEntry = fault.New(fault.Limit, "the ledger's entry for these refs would be past the limit of %d MiB", maxEntry>>20).
			Hint("update them in parts")
)

const (
	// maxEntry leaves an entry small enough to travel in a pack.
	maxEntry = odb.MaxStructure * 3 / 4
	// updateOverhead is what an update takes in an entry, besides the name of its ref.
	updateOverhead = len(`{"ref":"","old":"","new":""},`) + 4*len(object.ID{})
)

// Transaction is the only way to move a ref.
type Transaction struct {
	Kind    string
	Actor   Actor
	Push    string    // the push that it promotes, if any
	Policy  object.ID // the policy that judged it
	Trunk   string    // names the trunk, if not empty
	Updates []Update
	// Assumes lists refs that are not moved, but must still have these values.
	Assumes map[string]object.ID
	// Objects holds whatever the updates need and the repository lacks.
	Objects *Quarantine
	// Receipt is set if the transaction carries out an entry of a peer's outbox.
	Receipt *Receipt

	name, nonce   string
	federation    *Federation
	handover      *Handover
	ignoresFreeze bool // it may enter a frozen repository

	// Only a sync has these.
	repo    object.ID
	home    *Home
	synced  *Synced
	reaches []Update // in place of Updates, of which local work may hide some
}

// pending is a transaction in the queue. The goroutine that gets the write lock writes all that are waiting.
type pending struct {
	Transaction
	admitted *admission
	done     bool
	entry    Entry
	err      error
}

// Commit returns once the objects, and then the ledger entry, are on the disk.
// Transactions that arrive together share their syncs.
func (r *Repo) Commit(ctx context.Context, tx Transaction) (Entry, error) {
	if r.Snapshot().Follows() {
		r.Replication.syncing.RLock()
		defer r.Replication.syncing.RUnlock()
	}
	return r.commit(ctx, tx)
}

func (r *Repo) commit(ctx context.Context, tx Transaction) (Entry, error) {
	if tx.Objects == nil {
		tx.Objects = r.NewQuarantine()
	}
	admitted, err := tx.Objects.admit(ctx, slices.Concat(tx.Updates, tx.reaches))
	if err != nil {
		return Entry{}, r.storage.explain(err)
	}
	p := &pending{Transaction: tx, admitted: admitted}
	r.queueMu.Lock()
	r.queue = append(r.queue, p)
	r.queueMu.Unlock()

	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	if !p.done {
		r.queueMu.Lock()
		group := r.queue
		r.queue = nil
		r.queueMu.Unlock()
		err := r.storage.explain(r.write(group))
		for _, member := range group {
			if member.done = true; member.err == nil {
				member.err = err
			}
		}
	}
	if p.err != nil {
		return Entry{}, p.err
	}
	return p.entry, nil
}

// write records a group of transactions. One that no longer fits gets an error of its own, and the rest go on.
func (r *Repo) write(group []*pending) error {
	if err := r.whyStopped(); err != nil {
		return err
	}
	before := r.Snapshot()
	w := r.newWriter()
	for _, p := range group {
		if p.err = r.Replication.refuses(w.after, p.Transaction); p.err != nil {
			continue
		}
		if p.err = w.after.check(p.Transaction); p.err != nil {
			continue
		}
		if err := w.add(p); err != nil {
			return err
		}
	}
	if w.after.seq == before.seq {
		return nil
	}
	if err := w.commit(); err != nil {
		if errors.Is(err, durable.ErrUncertain) {
			r.stopped.Store(errUncertain)
			r.storage.unconfirmed.Store(true)
		}
		return err
	}
	r.noteLag(r.files.Follow(w.moved, w.after.seq-before.seq, w.after.all(), w.after.headTarget()))
	w.publish()
	return nil
}

func (s *Snapshot) check(tx Transaction) error {
	if tx.Trunk != "" {
		if err := CheckName(Heads + tx.Trunk); err != nil {
			return err
		}
	}
	seen, size := make(map[string]bool, len(tx.Updates)), 0
	for _, u := range tx.Updates {
		if size += updateOverhead + len(u.Ref); size > maxEntry {
			return errLongEntry
		}
		if seen[u.Ref] || u.Ref == OutboxRef || (tx.synced == nil && (u.Ref == LedgerRef || u.Ref == signersRef)) {
			return fmt.Errorf("a transaction may not update %s, or not twice", u.Ref)
		}
		seen[u.Ref] = true
		if err := CheckName(u.Ref); err != nil {
			return err
		}
		if s.Get(u.Ref) != u.Old {
			return ErrStale
		}
	}
	for name, id := range tx.Assumes {
		if s.Get(name) != id {
			return ErrStale
		}
	}
	return s.CheckRoom(tx.Updates)
}

// writer builds the entries of one group, and the one batch of files that makes them durable.
type writer struct {
	repo     *Repo
	after    *Snapshot
	records  *Quarantine
	batch    *durable.Batch
	signers  signerList
	moved    map[string]object.ID
	newPacks bool
}

func (r *Repo) newWriter() *writer {
	return &writer{
		repo: r, after: r.Snapshot().fork(), records: r.NewQuarantine(), batch: durable.NewReadableBatch(r.scratch),
		signers: r.signers, moved: map[string]object.ID{},
	}
}

func (w *writer) add(p *pending) error {
	forge := ForgeSigner(w.repo.storage.key)
	var published []string
	if !w.after.Follows() { // whose list is the home's
		published = append(p.Objects.signerLines(), SignerLine(forge.Name, forge.key.PublicKey()))
	}
	signers, err := w.signers.with(w.records, published)
	if err != nil {
		return err
	}
	updates := append([]Update{}, p.Updates...)
	if signers.commit != w.signers.commit {
		updates = append(updates, Update{signersRef, w.signers.commit, signers.commit})
	}
	p.entry = Entry{
		Version: ledgerVersion, Repo: cmp.Or(p.repo, w.after.repo), Seq: w.after.seq + 1, Parent: w.after.Tip(),
		Time: time.Now().UTC().Truncate(time.Millisecond), Kind: p.Kind, Actor: p.Actor, Push: p.Push, Policy: p.Policy,
		Verdict: "promoted", Trunk: cmp.Or(p.Trunk, w.after.trunk), Updates: updates, Name: p.name, Nonce: p.nonce,
		Federation: w.after.federationAfter(p.Transaction), Handover: p.handover, Home: cmp.Or(p.home, w.after.home), Synced: p.synced,
	}
	message, err := RecordMessage(fmt.Sprintf("Entry %d: %s by %s", p.entry.Seq, p.Kind, p.Actor.Name), p.entry)
	if err != nil {
		return err
	}
	if p.entry.Seq == 1 {
		w.records.Put(object.KindTree, nil)
	}
	p.entry.ID, err = w.records.sign(forge, object.Commit{Tree: object.EmptyTree, Parents: []object.ID{p.entry.Parent}, Message: message})
	if err != nil {
		return err
	}
	for _, u := range updates {
		w.moved[u.Ref] = u.New
	}
	w.signers = signers
	w.newPacks = p.admitted.stage(w.batch) || w.newPacks
	return w.after.replay(p.entry)
}

func (w *writer) commit() error {
	records, err := admitLoose(w.records, w.records.unwritten())
	if err != nil {
		return err
	}
	records.stage(w.batch)
	w.batch.Marker(filepath.Join(w.repo.scratch, enteringFile))
	w.batch.Then()
	w.repo.files.StageLedger(w.batch, w.after.Tip())
	if err := w.batch.Commit(); err != nil {
		return err
	}
	if w.newPacks {
		_ = w.repo.objects.Rescan() // an error is harmless: a reader that misses an object rescans too
	}
	return nil
}

// publish shows the new refs to readers, and wakes those that wait for them.
func (w *writer) publish() {
	w.repo.signers = w.signers
	close(w.repo.current.Swap(w.after).next)
}
