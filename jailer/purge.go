package jailer

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/internal/rewrite"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// minSecret keeps a slip from rewriting half of a repository.
const minSecret = 8

var errNothingToPurge = fault.New(fault.NotFound, "nothing in the repository holds that").Hint("give it exactly as it is stored")

// Purge says what to erase: a Secret, a Blob, or the messages of some records in one Ref.
type Purge struct {
	Secret   string
	Blob     object.ID
	Ref      string
	Messages map[object.ID]string // what each says instead

	By refs.Actor
	// Key is the signing key that the forge holds for an actor, or nil.
	Key func(name string) ssh.Signer
	// Confirm sees the refs that would move, and may refuse. It is asked again at the last moment.
	Confirm func([]refs.Update) error
	// Alone calls rewrite, the last part of the purge, while the repository's writers are stopped.
	// It may be nil if there are none.
	Alone func(rewrite func() error) error
}

// purge is one that is under way.
type purge struct {
	Purge
	*Jailer
	objects  *refs.Quarantine
	rewriter *rewrite.Rewriter
}

// Purge rewrites all that reaches something in one transaction, and then drops the old objects. An error that
// comes with an entry is from the dropping. It judges nothing, since it adds nothing of a user's.
func (j *Jailer) Purge(ctx context.Context, asked Purge) (refs.Entry, error) {
	published, err := j.repo.Signers()
	if err := cmp.Or(err, j.checkSecret(asked.Secret)); err != nil {
		return refs.Entry{}, err
	}
	p := purge{Purge: asked, Jailer: j, objects: j.repo.NewQuarantine()}
	defer p.objects.Close()
	p.rewriter = rewrite.New(p.objects, rewrite.Job{
		Secret: p.Secret, Blob: p.Blob, Messages: p.Messages, Large: j.repo.Large(), Forge: j.repo.Forge(), Key: p.Key, Published: published,
	})
	spared, err := p.prepare(ctx)
	if err != nil {
		return refs.Entry{}, err
	}
	if p.Alone == nil {
		return p.finish(ctx, spared)
	}
	var entry refs.Entry
	err = p.Alone(func() (err error) {
		entry, err = p.finish(ctx, spared)
		return err
	})
	return entry, err
}

// finish rewrites the refs, and erases what has been put aside since the first walk.
func (p purge) finish(ctx context.Context, spared map[lfs.OID]bool) (refs.Entry, error) {
	entry, err := p.commit(ctx, spared)
	if entry.ID.IsZero() {
		return entry, err
	}
	late, lateErr := p.findAside(context.WithoutCancel(ctx))
	return entry, cmp.Or(err, lateErr, p.eraseAside(late))
}

// checkSecret refuses what the ledger holds, which is never rewritten.
func (j *Jailer) checkSecret(secret string) error {
	if secret == "" {
		return nil
	}
	if len(secret) < minSecret {
		return fault.New(fault.Invalid, "the secret is shorter than %d bytes", minSecret).Hint("give it with the text around it, or erase the whole file with --blob")
	}
	spellings := rewrite.SpellingsOf(secret)
	for entry, err := range j.repo.EntriesAfter(0, j.repo.Snapshot()) {
		if err != nil {
			return err
		}
		if said, _ := json.Marshal(entry); spellings.In(said) {
			return fault.New(fault.Conflict, "entry %d of the ledger holds that text, as part of a name or a hash, and the ledger is never rewritten", entry.Seq).
				Hint("give it with the text around it, or erase whole files with --blob")
		}
	}
	return nil
}

// prepare makes the long walk, which holds up nobody. It erases what lies aside from the history
// before the transaction, since after a crash nothing says what to look for.
// It returns the LFS objects of the held pushes that are innocent.
func (p purge) prepare(ctx context.Context) (spared map[lfs.OID]bool, err error) {
	updates, rewrites, err := p.plan(ctx)
	if err != nil {
		return nil, err
	}
	found, err := p.findAside(ctx)
	holds := rewrites || found.any()
	if err == nil && !holds { // an object that no ref reaches, such as a deleted tag's, can still be fetched
		err = p.repo.EachStored(ctx, func(id object.ID) (err error) {
			if !holds {
				holds, err = p.rewriter.Holds(id)
			}
			return err
		})
	}
	if err == nil && !holds {
		err = errNothingToPurge
	}
	if err == nil {
		err = p.Confirm(updates)
	}
	if err != nil {
		return nil, err
	}
	return found.spared, p.eraseAside(found)
}

func (p purge) plan(ctx context.Context) (updates []refs.Update, rewrites bool, err error) {
	at := p.repo.Snapshot()
	for name, id := range at.Under(p.Ref) {
		if refs.ForgeOnly(name) || name == PurgedRef {
			continue
		}
		rewritten, err := p.rewriter.Rewrite(ctx, id)
		if err != nil {
			return nil, false, err
		}
		if rewritten != id {
			updates = append(updates, refs.Update{Ref: name, Old: id, New: rewritten})
		}
	}
	if rewrites = len(updates) > 0; p.Ref != "" {
		return updates, rewrites, nil
	}
	barred, err := p.bar(at, p.rewriter.FirstChanged())
	return append(updates, barred), rewrites, err
}

// commit keeps other transactions waiting. Its walk meets only what has arrived since the first.
func (p purge) commit(ctx context.Context, spared map[lfs.OID]bool) (refs.Entry, error) {
	p.pruning.Lock()
	defer p.pruning.Unlock()
	updates, _, err := p.plan(ctx)
	if err == nil {
		err = p.Confirm(updates)
	}
	if err == nil {
		err = p.repo.BeginPurge()
	}
	if err != nil {
		return refs.Entry{}, err
	}
	ctx = context.WithoutCancel(ctx)
	entry, err := p.repo.Commit(ctx, refs.Transaction{Kind: refs.KindPurge, Actor: p.By, Updates: updates, Objects: p.objects})
	if err != nil {
		return refs.Entry{}, err
	}
	return entry, p.prune(ctx, spared)
}

// Prune drops what no ref reaches, and the held pushes that build on it, as after a purge that
// another forge made, or that a crash cut short.
func (j *Jailer) Prune(ctx context.Context) error {
	j.pruning.Lock()
	err := j.prune(ctx, map[lfs.OID]bool{}) // a held push may point to the very object that was purged
	j.pruning.Unlock()
	if err != nil {
		return err
	}
	broken, err := j.heldThat(func(record Record, objects *refs.Quarantine) (bool, error) {
		err := objects.Connect(ctx, record.Updates)
		if fault.KindOf(err) == fault.Invalid {
			return true, nil
		}
		return false, err
	})
	return cmp.Or(err, j.discard(broken, j.repo.Forge().Name))
}

func (j *Jailer) prune(ctx context.Context, spared map[lfs.OID]bool) error {
	defer j.prunes.Add(1)
	if err := j.repo.Prune(ctx); err != nil {
		return err
	}
	return j.pruneLarge(ctx, spared)
}

// heldThat lists the IDs of the held pushes that fit.
func (j *Jailer) heldThat(fits func(Record, *refs.Quarantine) (bool, error)) (ids []string, err error) {
	held := j.docket.list(func(l label) bool { return l.verdict == Held }) // with any that is damaged, which must fail the purge
	for i := 0; i < len(held) && err == nil; i++ {
		err = unlessDecided(j.Inspect(held[i].id, func(record Record, objects *refs.Quarantine) error {
			fit, err := fits(record, objects)
			if fit {
				ids = append(ids, record.ID)
			}
			return err
		}))
	}
	return ids, err
}

func (j *Jailer) discard(ids []string, by string) error {
	for _, id := range ids {
		if _, err := j.Discard(id, by, "a purge erased something that it holds or builds on"); unlessDecided(err) != nil {
			return err
		}
	}
	return nil
}

// unlessDecided forgives a held push for having been decided meanwhile.
func unlessDecided(err error) error {
	if fault.KindOf(err) == fault.Conflict {
		return nil
	}
	return err
}
