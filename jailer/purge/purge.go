// Package purge erases a secret, a file or an episode from a repository's history and from its disk.
//
// [Run] rewrites every ref that reaches the content in one transaction, drops the old objects, and erases the
// copies outside the history: in held pushes, their records, LFS uploads and artifacts. [Prune] completes a purge that a
// crash cut short, or that a follower learns of from its home.
package purge

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/purge/internal/rewrite"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// minSecret keeps a typing mistake from rewriting half of a repository.
const minSecret = 8

var errNothingToPurge = fault.New(fault.NotFound, "nothing in the repository holds that").Hint("give it exactly as it is stored")

// Target says what to erase: a Secret, a Blob, or the messages of some records in one Ref.
type Target struct {
	Secret   string
	Blob     object.ID
	Ref      string
	Messages map[object.ID]string // the new message of each record
}

// Request is a purge, with the keys that sign what it rewrites.
type Request struct {
	Target
	By refs.Actor
	// Forge is the forge's own key.
	Forge ssh.Signer
	// Key returns the signing key that the forge holds for an actor, or nil.
	Key func(name string) ssh.Signer
	// Confirm sees the refs that would move, and may refuse. It is asked again just before the transaction.
	Confirm func([]refs.Update) error
	// Alone calls rewrite, the last part of the purge, while the repository's writers are stopped.
	// It may be nil if there are none.
	Alone func(rewrite func() error) error
}

// job is a purge that is under way.
type job struct {
	Request
	jail     *jailer.Jailer
	repo     *refs.Repo
	objects  *refs.Quarantine
	rewriter *rewrite.Rewriter
}

// Run carries out a purge. If it returns both an entry and an error, the history has been rewritten but old
// copies remain. It adds nothing that a user wrote, so its transaction is not judged.
func Run(ctx context.Context, jail *jailer.Jailer, request Request) (entry refs.Entry, err error) {
	repo := jail.Repo()
	published, err := repo.Signers()
	if err != nil {
		return entry, err
	}
	if err := checkSecret(repo, request.Secret); err != nil {
		return entry, err
	}
	p := job{Request: request, jail: jail, repo: repo, objects: repo.NewQuarantine()}
	defer p.objects.Close()
	p.rewriter = rewrite.New(p.objects, rewrite.Job{
		Secret: p.Secret, Blob: p.Blob, Messages: p.Messages, LFS: repo.LFS(), Forge: p.Forge, Key: p.Key, Published: published,
	})
	keptLFS, err := p.prepare(ctx)
	if err != nil {
		return entry, err
	}
	if p.Alone == nil {
		return p.finish(ctx, keptLFS)
	}
	err = p.Alone(func() (err error) {
		entry, err = p.finish(ctx, keptLFS)
		return err
	})
	return entry, err
}

// checkSecret refuses a secret that is too short, or that the ledger holds, since the ledger is never rewritten.
func checkSecret(repo *refs.Repo, secret string) error {
	if secret == "" {
		return nil
	}
	if len(secret) < minSecret {
		return fault.New(fault.Invalid, "the secret is shorter than %d bytes", minSecret).Hint("give it with the text around it, or erase the whole file with --blob")
	}
	spellings := rewrite.SpellingsOf(secret)
	for entry, err := range repo.EntriesAfter(0, repo.Snapshot()) {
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

// prepare walks the whole history while others go on writing. It erases the copies outside the history
// before the transaction, because after a crash nothing would say what to look for.
// It returns the LFS objects that the remaining held pushes need.
func (p job) prepare(ctx context.Context) (keptLFS map[lfs.OID]bool, err error) {
	stored, err := p.rewriter.Survey(ctx, p.repo)
	if err != nil {
		return nil, err
	}
	updates, rewrites, err := p.plan(ctx)
	if err != nil {
		return nil, err
	}
	found, err := p.findCopies(ctx)
	if err != nil {
		return nil, err
	}
	if !rewrites && !stored && !found.any() { // an object that no ref reaches, such as a deleted tag's, can still be fetched
		return nil, errNothingToPurge
	}
	if err := p.Confirm(updates); err != nil {
		return nil, err
	}
	return found.keptLFS, p.eraseCopies(found)
}

func (p job) plan(ctx context.Context) (updates []refs.Update, rewrites bool, err error) {
	at := p.repo.Snapshot()
	for name, id := range at.Under(p.Ref) {
		if refs.ForgeOnly(name) || name == jailer.PurgedRef {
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
	barred, err := p.jail.Bar(p.objects, refs.ForgeSigner(p.Forge), at, p.rewriter.FirstChanged())
	return append(updates, barred), rewrites, err
}

// finish rewrites the refs and prunes. Then it erases the copies that have arrived since prepare, even if pruning failed.
func (p job) finish(ctx context.Context, keptLFS map[lfs.OID]bool) (entry refs.Entry, err error) {
	err = p.jail.Exclusive(func() (err error) {
		if entry, err = p.commit(ctx); err != nil {
			return err
		}
		return dropObjects(context.WithoutCancel(ctx), p.jail, keptLFS)
	})
	if entry.ID.IsZero() {
		return entry, err
	}
	late, findErr := p.findCopies(context.WithoutCancel(ctx))
	return entry, errors.Join(err, findErr, p.eraseCopies(late))
}

// commit plans again, which is quick: the rewriter has to visit only what has arrived since prepare.
func (p job) commit(ctx context.Context) (refs.Entry, error) {
	updates, _, err := p.plan(ctx)
	if err != nil {
		return refs.Entry{}, err
	}
	if err := p.Confirm(updates); err != nil {
		return refs.Entry{}, err
	}
	if err := p.repo.Maintenance.BeginPurge(); err != nil {
		return refs.Entry{}, err
	}
	return p.repo.Commit(context.WithoutCancel(ctx), refs.Transaction{Kind: refs.KindPurge, Actor: p.By, Updates: updates, Objects: p.objects})
}

// Prune drops the objects that no ref reaches, and discards the held pushes that build on them.
func Prune(ctx context.Context, jail *jailer.Jailer) error {
	// No LFS object is kept for a held push, since it may be the very one that was purged.
	if err := jail.Exclusive(func() error { return dropObjects(ctx, jail, map[lfs.OID]bool{}) }); err != nil {
		return err
	}
	broken, findErr := findHeld(ctx, jail.Pushes, func(record jailer.Record, objects *refs.Quarantine) (bool, error) {
		err := objects.Connect(ctx, record.Updates)
		if fault.KindOf(err) == fault.Invalid {
			return true, nil
		}
		return false, err
	})
	return errors.Join(findErr, discardHeld(jail.Pushes, broken, jail.Repo().Forge().Name))
}

func dropObjects(ctx context.Context, jail *jailer.Jailer, keptLFS map[lfs.OID]bool) error {
	if err := jail.Repo().Maintenance.Prune(ctx); err != nil {
		return err
	}
	return jail.LFS.Prune(ctx, keptLFS)
}
