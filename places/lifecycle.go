package places

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// CreateOptions describes a Place to open without a push.
type CreateOptions struct {
	Name, Title string
	From        string // a revision; the target if empty
	Target      string // a protected branch or an open Place; the trunk if empty
	Owner       string // the caller if empty
	Task        string // the ID of one that its promotion closes
	Copied      bool   // it will get another Place's work, even if From has none
	Source      string // the ID of the Place that the work comes from, if that is known
	ByRuns      bool   // nothing but runs wrote From
}

// Create opens a Place at a commit that the repository already has.
func (s *Store) Create(ctx context.Context, by identity.Principal, options CreateOptions) (Place, error) {
	if err := s.linkTask(by, &options.Task); err != nil {
		return Place{}, err
	}
	return chain.Retry(func() (Place, error) {
		at := s.Repo.Snapshot()
		if options.From == "" && at.TrunkTip().IsZero() {
			return Place{}, fault.New(fault.Conflict, "the repository has no trunk to start from").
				Hint("%s must push one first: git push origin HEAD:%s", at.Home().Maintainer(), at.Trunk())
		}
		t, err := findTarget(s, at, cmp.Or(options.Target, at.Trunk()), options.Name)
		if err != nil {
			return Place{}, err
		}
		head := t.head()
		if options.From != "" {
			if head, err = s.Repo.Resolve(ctx, at, options.From); err != nil {
				return Place{}, err
			}
		}
		if options.Name == at.Trunk() || s.PolicyAt(at).Protects(options.Name) {
			return Place{}, errProtected(options.Name).Hint("choose another name")
		}
		credited, err := contributorsTo(s, head, t.head())
		if err != nil {
			return Place{}, err
		}
		peers, err := peersOf(s, options.Source)
		if err != nil {
			return Place{}, err
		}
		credited = with(credited, peers...)
		push := Push{Title: options.Title, Task: options.Task, PlaceOptions: jailer.PlaceOptions{Target: options.Target}}
		return s.applyOne(ctx, pushRequest{kind: KindOpen, by: by, owner: options.Owner, copied: options.Copied, byRuns: options.ByRuns, credited: credited, Push: push},
			refs.Update{Ref: refs.Heads + options.Name, New: head})
	})
}

// contributorsTo lists the contributors of the open Places that a new one would copy, if it began at head.
func contributorsTo(s *Store, head, target object.ID) (names []string, err error) {
	commits, err := s.Repo.History().Range(head, target)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	_, open, err := s.Opened()
	for _, p := range open {
		if p.Head != p.Base && slices.Contains(commits, p.Head) {
			names = with(names, p.Contributors()...)
		}
	}
	return names, err
}

func errProtected(name string) *fault.Error {
	return fault.New(fault.Denied, "%s is a protected branch, which cannot be a Place", name)
}

// Discard closes a Place and frees its name. It stays whole under its hidden ref.
// seen, if set, is the commit that must still be its head.
func (s *Store) Discard(ctx context.Context, by identity.Principal, name, reason, seen string) (Place, error) {
	return chain.Retry(func() (Place, error) {
		at, p, err := s.FindOpen(name, seen)
		if err != nil {
			return Place{}, err
		}
		if by.Maintainer && !at.Follows() && s.PolicyAt(at).Protects(p.Name) {
			return s.discardKeepingBranch(ctx, by, p, reason)
		}
		return s.applyOne(ctx, pushRequest{kind: KindDiscard, by: by, reason: reason}, refs.Update{Ref: refs.Heads + p.Name, Old: p.Head})
	})
}

// discardKeepingBranch discards a Place whose branch has become protected, and so cannot be deleted.
func (s *Store) discardKeepingBranch(ctx context.Context, by identity.Principal, seen Place, reason string) (Place, error) {
	return s.Amend(ctx, by, seen.ID, func(p *Place) (Operation, error) {
		if err := p.CheckOpen(seen.Head.String()); err != nil {
			return Operation{}, err
		}
		p.discard(by.Name, jailer.Mask(reason))
		return Operation{Kind: KindDiscard}, checkTexts([]jailer.Text{{What: "reason", Value: reason}})
	})
}

func (p *Place) discard(by, reason string) {
	p.State, p.ClosedBy, p.Reason = Discarded, by, reason
	p.LeaveQueue(by + " discarded it")
}

// Restore opens a discarded Place again.
func (s *Store) Restore(ctx context.Context, by identity.Principal, name string) (Place, error) {
	return chain.Retry(func() (Place, error) {
		p, err := s.Find(name)
		switch {
		case err != nil:
			return Place{}, err
		case p.State == Open:
			return Place{}, fault.New(fault.Conflict, "the Place %s is already open", p.Name).
				Hint("to restore an earlier Place of that name, discard this one and give the other's ID")
		case p.State == Promoted:
			return Place{}, p.CheckOpen("")
		case p.Name == s.Repo.Snapshot().Trunk() || s.Policy().Protects(p.Name):
			return Place{}, errProtected(p.Name).Hint("open a copy with `place create {repo} NAME --from %s`", p.Head)
		}
		if err := CheckAttempt(s, &p); err != nil {
			return Place{}, err
		}
		return s.applyOne(ctx, pushRequest{kind: KindRestore, by: by, restoring: &p}, refs.Update{Ref: refs.Heads + p.Name, New: p.Head})
	})
}

func (s *Store) applyOne(ctx context.Context, m pushRequest, u refs.Update) (Place, error) {
	m.Updates, m.Objects = []refs.Update{u}, s.Repo.NewQuarantine()
	defer m.Objects.Close()
	outcome, err := s.apply(ctx, m)
	if err != nil || len(outcome.Places) == 0 {
		return Place{}, err
	}
	return outcome.Places[0], nil
}

// Release promotes a held push as if its pusher sent it now, with a maintainer's consent to what held it.
func (s *Store) Release(ctx context.Context, maintainer refs.Actor, id string) (jailer.Record, error) {
	return s.Jailer.Pushes.Decide(id, maintainer.Name, func(held jailer.Record, objects *refs.Quarantine) error {
		pusher, err := s.keyring.Find(ctx, held.Actor)
		if err != nil {
			return err
		}
		push := Push{Updates: held.Updates, Objects: objects, Title: held.Title, Task: held.Task, PlaceOptions: held.Options}
		if refs.PeerOf(held.Actor.Name) != "" {
			push.Updates = stacked(s.Repo.Snapshot(), objects, held.Updates)
		}
		_, err = chain.Retry(func() (Outcome, error) {
			return s.apply(ctx, pushRequest{Push: push, kind: KindRelease, by: pusher, held: &held, releaser: maintainer, ids: held.Places})
		})
		return err
	})
}
