package places

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

// Draft describes a Place to open without a push.
type Draft struct {
	Name, Title string
	From        string // a revision; the trunk if empty
	Owner       string // the caller if empty
	Task        string // the ID of one that its promotion closes
	Copied      bool   // it will get another Place's work, even if From has none
	ByRuns      bool   // nothing but runs wrote From
}

// Create opens a Place at a commit that the repository already has.
func (b *Book) Create(ctx context.Context, by identity.Principal, draft Draft) (Place, error) {
	if err := b.link(by, &draft.Task); err != nil {
		return Place{}, err
	}
	return chain.Retry(func() (Place, error) {
		at := b.repo.Snapshot()
		if draft.From == "" && at.TrunkTip().IsZero() {
			return Place{}, fault.New(fault.Conflict, "the repository has no trunk to start from").
				Hint("%s must push one first: git push origin HEAD:%s", at.Home().Maintainer(), at.Trunk())
		}
		head, err := b.repo.Resolve(ctx, at, cmp.Or(draft.From, "HEAD"))
		if err != nil {
			return Place{}, err
		}
		if draft.Name == at.Trunk() || b.needsAt(at).protects(draft.Name) {
			return Place{}, errProtected(draft.Name).Hint("choose another name")
		}
		return b.applyOne(ctx, move{kind: KindOpen, by: by, owner: draft.Owner, copied: draft.Copied, byRuns: draft.ByRuns, Push: Push{Title: draft.Title, Task: draft.Task}},
			refs.Update{Ref: refs.Heads + draft.Name, New: head})
	})
}

func errProtected(name string) *fault.Error {
	return fault.New(fault.Denied, "%s is a protected branch, which cannot be a Place", name)
}

// Discard closes a Place and frees its name. It stays whole under its hidden ref.
// seen, if set, is the commit that must still be its head.
func (b *Book) Discard(ctx context.Context, by identity.Principal, name, reason, seen string) (Place, error) {
	return chain.Retry(func() (Place, error) {
		p, err := b.Find(name)
		if err = cmp.Or(err, mustBeOpen(p), checkHead(p, seen)); err != nil {
			return Place{}, err
		}
		if by.Maintainer && !b.repo.Snapshot().Follows() && b.Needs().protects(p.Name) {
			return b.leaveBranch(ctx, by, p, reason)
		}
		return b.applyOne(ctx, move{kind: KindDiscard, by: by, reason: reason}, refs.Update{Ref: refs.Heads + p.Name, Old: p.Head})
	})
}

// leaveBranch discards a Place whose branch has become protected, and so stays.
func (b *Book) leaveBranch(ctx context.Context, by identity.Principal, seen Place, reason string) (Place, error) {
	return b.amend(ctx, by, seen.ID, func(p *Place) (Operation, error) {
		err := cmp.Or(mustBeOpen(*p), checkHead(*p, seen.Head.String()), checkTexts([]jailer.Text{{What: "reason", Value: reason}}))
		p.discard(by.Name, jailer.Mask(reason))
		return Operation{Kind: KindDiscard}, err
	})
}

func (p *Place) discard(by, reason string) {
	p.State, p.ClosedBy, p.Reason = Discarded, by, reason
	p.leaveQueue(by + " discarded it")
}

// Restore opens a discarded Place again.
func (b *Book) Restore(ctx context.Context, by identity.Principal, name string) (Place, error) {
	return chain.Retry(func() (Place, error) {
		p, err := b.Find(name)
		switch {
		case err != nil:
			return Place{}, err
		case p.State == Open:
			return Place{}, fault.New(fault.Conflict, "the Place %s is already open", p.Name).
				Hint("to restore an earlier Place of that name, discard this one and give the other's ID")
		case p.State == Promoted:
			return Place{}, mustBeOpen(p)
		case p.Name == b.repo.Snapshot().Trunk() || b.Needs().protects(p.Name):
			return Place{}, errProtected(p.Name).Hint("open a copy with `place create {repo} NAME --from %s`", p.Head)
		}
		return b.applyOne(ctx, move{kind: KindRestore, by: by, restoring: &p}, refs.Update{Ref: refs.Heads + p.Name, New: p.Head})
	})
}

func (b *Book) applyOne(ctx context.Context, m move, u refs.Update) (Place, error) {
	m.Updates, m.Objects = []refs.Update{u}, b.repo.NewQuarantine()
	defer m.Objects.Close()
	outcome, err := b.apply(ctx, m)
	if err != nil || len(outcome.Places) == 0 {
		return Place{}, err
	}
	return outcome.Places[0], nil
}

// Release promotes a held push as if its pusher sent it now, with a maintainer's consent to what held it.
func (b *Book) Release(ctx context.Context, maintainer refs.Actor, id string) (jailer.Record, error) {
	return b.jail.Pushes.Decide(id, maintainer.Name, func(held jailer.Record, objects *refs.Quarantine) error {
		pusher, err := b.directory.Find(ctx, held.Actor)
		if err != nil {
			return err
		}
		push := Push{Updates: held.Updates, Objects: objects, Title: held.Title, Task: held.Task}
		if refs.PeerOf(held.Actor.Name) != "" {
			push.Updates = stacked(b.repo.Snapshot(), objects, held.Updates)
		}
		_, err = chain.Retry(func() (Outcome, error) {
			return b.apply(ctx, move{Push: push, kind: KindRelease, by: pusher, held: &held, releaser: maintainer, ids: held.Places})
		})
		return err
	})
}
