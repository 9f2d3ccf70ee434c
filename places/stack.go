package places

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

const maxStack = 50

var errStackTooHigh = fault.New(fault.Limit, "the stack makes a loop, or has more than the limit of %d Places", maxStack).
	Hint("land its lower parts first, or give one another target with `place edit {repo} PLACE --target BRANCH`")

// Stack lists the open Places that p builds on, bottom first, and then p. It refuses a stack with a discarded part.
func (s *Store) Stack(p Place) ([]Place, error) {
	parts := []Place{p}
	for above := p; above.Stacked(); {
		if len(parts) >= maxStack {
			return nil, errStackTooHigh
		}
		parent, err := s.Find(above.Parent)
		if err != nil {
			return nil, err
		}
		if parent.State == Promoted { // the Place above is about to be rebased
			break
		}
		if parent.State == Discarded {
			return nil, fault.New(fault.Conflict, "%s builds on the Place %s, which has been discarded", p.Name, parent.Name).
				Hint("restore that with `place restore {repo} %s`, or choose another target with `place edit {repo} %s --target BRANCH`", parent.ID, above.Name)
		}
		parts, above = append(parts, parent), parent
	}
	slices.Reverse(parts)
	return parts, nil
}

// absorb gives a Place the authors of the parts that were beneath it, from the one with that ID down to its new target,
// since their commits have become its own change. Otherwise they could approve their own work there.
func (p *Place) absorb(s *Store, id string, t target) error {
	p.Copied = true
	for range maxStack {
		if id == "" || (t.parent != nil && id == t.parent.ID) {
			break
		}
		part, err := s.Find(id)
		if err != nil {
			return err
		}
		if part.State == Promoted { // its work has been reviewed
			break
		}
		p.ByAgent, p.ByHand = p.ByAgent || part.ByAgent, p.ByHand || part.ByHand
		p.Credit(part.Contributors()...)
		p.addAuthors(part.Authors...)
		id = part.Parent
	}
	return nil
}

// Restack makes each stacked Place follow the one beneath it: to its new branch, or off the stack once that one has landed.
// It reads only the records, so it also finishes what a crash cut short. The store calls it in the background, and
// repeats it after a failure. Others call it only to see its effect at once.
func (s *Store) Restack(ctx context.Context) { _ = restack(ctx, s) }

func restack(ctx context.Context, s *Store) error {
	s.restacking.Lock()
	defer s.restacking.Unlock()
	at, open, err := s.Opened()
	if err != nil || at.Follows() || s.Repo.Writable() != nil {
		return err
	}
	var failures []error
	for _, p := range slices.Backward(open) {
		if p.Stacked() {
			_, err := chain.Retry(func() (Place, error) { return followParent(ctx, s, p.ID) })
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func followParent(ctx context.Context, s *Store, id string) (Place, error) {
	at, p, err := s.findAt(id)
	if err != nil || p.State != Open || !p.Stacked() {
		return p, err
	}
	t, err := targetOf(s, at, &p)
	if err != nil {
		return p, err
	}
	if t.parent.State == Promoted {
		return unstack(ctx, s, p.ID)
	}
	if p.hasTarget(t) {
		if p.Base == t.head() {
			return p, nil
		}
		if base, err := p.forkPoint(s.Repo.History(), t, p.Head); err != nil || base == p.Base {
			return p, err
		}
	}
	return recordTarget(ctx, s, at, identity.Forge(s.forge), p, t)
}

// unstack rebases a Place onto the branch on which the one beneath it has landed. If that cannot be done,
// the Place gets that target all the same, and its owner must rebase it.
func unstack(ctx context.Context, s *Store, id string) (Place, error) {
	at, p, err := s.findAt(id)
	if err != nil || p.State != Open || !p.Stacked() {
		return p, err
	}
	t, err := targetOf(s, at, &p)
	if err != nil || t.parent.State != Promoted {
		return p, err
	}
	t.parent = nil
	forge := identity.Forge(s.forge)
	if p.Base == t.tip || p.Head == t.tip {
		return recordTarget(ctx, s, at, forge, p, t)
	}
	rebased, err := rebaseOnto(ctx, s, forge, p, t, true)
	if err == nil {
		return rebased, rebaseAbove(ctx, s, rebased)
	}
	if ctx.Err() != nil || errors.Is(err, refs.ErrStale) || fault.KindOf(err) == fault.Internal {
		return p, err
	}
	p.Eject(fault.Store(fmt.Errorf("%s has landed, and %w", p.ParentName, err)).Map(jailer.Mask))
	return recordTarget(ctx, s, at, forge, p, t)
}

// rebaseAbove keeps the rest of a stack on top of a part that the forge has rebased.
// A part that conflicts stays as it is until its own turn comes.
func rebaseAbove(ctx context.Context, s *Store, parent Place) error {
	at, open, err := s.Opened()
	if err != nil {
		return err
	}
	for _, p := range open {
		if p.Parent != parent.ID {
			continue
		}
		rebased, err := rebaseOnto(ctx, s, identity.Forge(s.forge), *p, target{parent.Target, parent.BranchTip(at), &parent}, true)
		if err == nil {
			err = rebaseAbove(ctx, s, rebased)
		}
		if err != nil && fault.KindOf(err) == fault.Internal && !errors.Is(err, refs.ErrStale) {
			return err
		}
	}
	return nil
}

// closeProtected closes each Place that is only an imported branch, once the policy protects that branch.
func closeProtected(ctx context.Context, s *Store) error {
	at, open, err := s.Opened()
	if err != nil || at.Follows() || s.Repo.Writable() != nil {
		return err
	}
	rules := s.PolicyAt(at)
	for _, p := range open {
		if p.OnlyImported() && rules.Protects(p.Name) {
			if _, err := s.discardKeepingBranch(ctx, identity.Forge(s.forge), *p, "it is a protected branch"); err != nil {
				return err
			}
		}
	}
	return nil
}
