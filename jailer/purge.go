package jailer

import (
	"bytes"
	"context"
	"encoding/json"
	"math"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/internal/rewrite"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// minSecret keeps a slip from rewriting half of a repository.
const minSecret = 8

var errNothingToPurge = fault.New(fault.NotFound, "nothing in the repository holds that").
	Hint("give it exactly as it is stored; a push that is only held goes with `push discard`")

// Purge says what to erase: a Secret, a Blob, or the messages of some records in one Ref.
type Purge struct {
	Secret   string
	Blob     object.ID
	Ref      string
	Messages map[object.ID]string // what each says instead

	By refs.Actor
	// Key is the signing key that the forge holds for an actor, or nil.
	Key func(name string) ssh.Signer
	// Confirm sees the refs that would move, and may refuse.
	Confirm func([]refs.Update) error
}

// Purge rewrites all that reaches something in one transaction, and then drops the old objects.
// It judges nothing, since it adds nothing of a user's. Other transactions wait from Confirm on.
func (j *Jailer) Purge(ctx context.Context, p Purge) (refs.Entry, error) {
	if err := j.checkSecret(p.Secret); err != nil {
		return refs.Entry{}, err
	}
	objects := j.repo.NewQuarantine()
	defer objects.Close()
	published, err := j.repo.Signers()
	if err != nil {
		return refs.Entry{}, err
	}
	w := rewrite.New(objects, rewrite.Job{
		Secret: p.Secret, Blob: p.Blob, Messages: p.Messages, Large: j.repo.Large(), Forge: j.repo.Forge(), Key: p.Key, Published: published,
	})
	// The long walk holds up nobody. The second one meets only what has arrived since.
	if _, err := j.planPurge(ctx, w, p); err != nil {
		return refs.Entry{}, err
	}
	entry, err := j.commitPurge(ctx, w, objects, p)
	if err != nil || p.Ref != "" {
		return entry, err
	}
	return entry, j.discardTouched(ctx, w, p.By.Name)
}

// checkSecret refuses what the ledger holds, which is never rewritten.
func (j *Jailer) checkSecret(secret string) error {
	if secret == "" {
		return nil
	}
	if len(secret) < minSecret {
		return fault.New(fault.Invalid, "the secret is shorter than %d bytes", minSecret).Hint("give it with the text around it, or erase the whole file with --blob")
	}
	for entry, err := range j.repo.EntriesAfter(0, j.repo.Snapshot()) {
		if err != nil {
			return err
		}
		if said, _ := json.Marshal(entry); bytes.Contains(said, []byte(secret)) {
			return fault.New(fault.Conflict, "entry %d of the ledger holds that text, as part of a name or a hash, and the ledger is never rewritten", entry.Seq).
				Hint("give it with the text around it, or erase whole files with --blob")
		}
	}
	return nil
}

func (j *Jailer) planPurge(ctx context.Context, w *rewrite.Rewriter, p Purge) (updates []refs.Update, err error) {
	for name, id := range j.repo.Snapshot().Under(p.Ref) {
		if refs.ForgeOnly(name) {
			continue
		}
		rewritten, err := w.Rewrite(ctx, id)
		if err != nil {
			return nil, err
		}
		if rewritten != id {
			updates = append(updates, refs.Update{Ref: name, Old: id, New: rewritten})
		}
	}
	if len(updates) == 0 {
		return nil, errNothingToPurge
	}
	return updates, nil
}

func (j *Jailer) commitPurge(ctx context.Context, w *rewrite.Rewriter, objects *refs.Quarantine, p Purge) (refs.Entry, error) {
	j.pruning.Lock()
	defer j.pruning.Unlock()
	updates, err := j.planPurge(ctx, w, p)
	if err == nil {
		err = p.Confirm(updates)
	}
	if err != nil {
		return refs.Entry{}, err
	}
	ctx = context.WithoutCancel(ctx)
	// These go first, since afterwards nothing says which they were.
	for _, oid := range w.Erased() {
		if err := j.repo.Large().Erase(oid); err != nil {
			return refs.Entry{}, err
		}
	}
	entry, err := j.repo.Commit(ctx, refs.Transaction{Kind: refs.KindPurge, Actor: p.By, Updates: updates, Objects: objects})
	if err != nil {
		return entry, err
	}
	return entry, j.prune(ctx)
}

// Prune drops the objects that no ref reaches, as after a purge that another forge made, or that a crash cut short.
func (j *Jailer) Prune(ctx context.Context) error {
	j.pruning.Lock()
	defer j.pruning.Unlock()
	return j.prune(ctx)
}

func (j *Jailer) prune(ctx context.Context) error {
	defer j.prunes.Add(1)
	return j.repo.Prune(ctx)
}

// discardTouched discards the held pushes that hold what was erased, or build on what was rewritten.
func (j *Jailer) discardTouched(ctx context.Context, w *rewrite.Rewriter, by string) error {
	held, err := j.Pushes(Held, math.MaxInt)
	for i := 0; i < len(held) && err == nil; i++ {
		touched := false
		err = j.Inspect(held[i].ID, func(record Record, objects *refs.Quarantine) (err error) {
			touched, err = w.Touches(ctx, objects, record.Updates)
			return err
		})
		if touched {
			_, err = j.Decide(held[i].ID, by, nil)
		}
		if fault.KindOf(err) == fault.Conflict { // it has been decided meanwhile
			err = nil
		}
	}
	return err
}
