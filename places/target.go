package places

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Branch names the protected branch that the Place lands on, also when it is part of a stack.
func (p *Place) Branch(at *refs.Snapshot) string { return cmp.Or(p.Target, at.Trunk()) }

// BranchTip is the tip of [Place.Branch].
func (p *Place) BranchTip(at *refs.Snapshot) object.ID { return at.Get(refs.Heads + p.Branch(at)) }

// TargetName names the Place that this one is stacked on, or else its branch.
func (p *Place) TargetName(at *refs.Snapshot) string { return cmp.Or(p.ParentName, p.Branch(at)) }

// Stacked reports whether the Place waits for another one to land first.
func (p *Place) Stacked() bool { return p.Parent != "" }

// BaseOn returns the commit at which the Place's own change begins, given the tip of its branch.
func (p *Place) BaseOn(history *object.History, tip object.ID) (object.ID, error) {
	if p.Stacked() {
		return p.Base, nil
	}
	return history.MergeBase(p.Head, tip)
}

// target is what a Place builds on.
type target struct {
	branch string    // as in [Place.Target]
	tip    object.ID // of that branch
	parent *Place    // nil outside a stack
}

// head is the commit that a Place is rebased onto.
func (t target) head() object.ID {
	if t.parent != nil {
		return t.parent.Head
	}
	return t.tip
}

// name identifies the target for [findTarget], on any forge that has the repository.
func (t target) name(at *refs.Snapshot) string {
	if t.parent != nil {
		return t.parent.ID
	}
	return cmp.Or(t.branch, at.Trunk())
}

// label names the target in a message.
func (t target) label(at *refs.Snapshot) string {
	if t.parent != nil {
		return t.parent.Name
	}
	return t.name(at)
}

// targetOf returns the present target of a Place. That of the zero Place is the trunk.
func targetOf(s *Store, at *refs.Snapshot, p *Place) (target, error) {
	if !p.Stacked() {
		return target{branch: p.Target, tip: p.BranchTip(at)}, nil
	}
	parent, err := s.Find(p.Parent)
	if err != nil {
		return target{}, err
	}
	return target{parent.Target, parent.BranchTip(at), &parent}, nil
}

// findTarget resolves what a user gave as the target of the Place with that name. It refuses a loop.
func findTarget(s *Store, at *refs.Snapshot, name, placeName string) (target, error) {
	name = strings.TrimPrefix(name, refs.Heads)
	if name == at.Trunk() {
		return target{tip: at.TrunkTip()}, nil
	}
	if name == placeName {
		return target{}, fault.New(fault.Invalid, "%s cannot target itself, which would make a loop", name).Hint("name a protected branch or another open Place")
	}
	if tip := at.Get(refs.Heads + name); !tip.IsZero() && s.PolicyAt(at).Protects(name) {
		return target{branch: name, tip: tip}, s.CheckBranch(at, name)
	}
	parent, err := s.Find(name)
	if fault.KindOf(err) == fault.NotFound {
		return target{}, fault.New(fault.NotFound, "the target %.200q is neither a protected branch nor an open Place", jailer.Mask(name)).
			Hint("name the trunk, %s, a branch that exists and that the policy protects, or a Place from `place list {repo}`", at.Trunk())
	}
	if err != nil {
		return target{}, err
	}
	if parent.State != Open {
		return target{}, fault.New(fault.Conflict, "the target %s is a Place that has been %s", parent.Name, parent.State).Hint("target %s instead", parent.Branch(at))
	}
	parts, err := s.Stack(parent)
	if err != nil {
		return target{}, err
	}
	if slices.ContainsFunc(parts, func(part Place) bool { return part.Name == placeName }) {
		return target{}, fault.New(fault.Invalid, "%s cannot target %s, which builds on it: that would make a loop", placeName, parent.Name).
			Hint("first give %s another target, with `place edit {repo} %[1]s --target BRANCH`", parent.Name)
	}
	if len(parts) >= maxStack {
		return target{}, errStackTooHigh
	}
	return target{parent.Target, parent.BranchTip(at), &parent}, nil
}

// CheckBranch refuses a branch that nothing can land on.
func (s *Store) CheckBranch(at *refs.Snapshot, branch string) error {
	if branch == at.Trunk() {
		return nil
	}
	rules := s.PolicyAt(at)
	if rules.Invalid != nil {
		return rules.Invalid
	}
	if at.Get(refs.Heads+branch).IsZero() || !rules.Protects(branch) {
		return fault.New(fault.Conflict, "the target %s is no longer a protected branch", branch).
			Hint("choose another with `place edit {repo} PLACE --target BRANCH`, or protect it again in the trunk's policy")
	}
	_, open, err := s.OpenNamed(branch)
	if err != nil {
		return err
	}
	if open != nil && !open.OnlyImported() {
		return fault.New(fault.Conflict, "the target %s is protected, but is still an open Place, and nothing lands into a Place", branch).
			Hint("a maintainer's `place discard {repo} %s` closes that Place and keeps its branch", branch)
	}
	return nil
}

// Retarget gives an open Place another target, and leaves its commits as they are.
func (s *Store) Retarget(ctx context.Context, by identity.Principal, name, targetName string) (Place, error) {
	p, err := chain.Retry(func() (Place, error) {
		at, p, err := s.FindOpen(name, "")
		if err != nil {
			return p, err
		}
		if err := checkMayRevise(ctx, by, p); err != nil {
			return p, err
		}
		t, err := findTarget(s, at, targetName, p.Name)
		if err != nil || p.hasTarget(t) {
			return p, err
		}
		p.LeaveQueue(by.Name + " changed its target")
		return recordTarget(ctx, s, at, by, p, t)
	})
	if err != nil {
		return p, err
	}
	s.Restack(ctx) // so that the Places above it have followed by the time that the caller looks
	return p, nil
}

func checkMayRevise(ctx context.Context, by identity.Principal, p Place) error {
	allowed, err := by.MayRevise(ctx, p.Name, p.Owner)
	if err != nil || allowed {
		return err
	}
	return fault.New(fault.Denied, "the Place %s belongs to %s", p.Name, p.Owner).Hint("ask its owner or a maintainer")
}

func (p *Place) hasTarget(t target) bool {
	if t.parent == nil {
		return !p.Stacked() && p.Target == t.branch
	}
	return p.Parent == t.parent.ID && p.Target == t.branch
}

// recordTarget stores a Place's new target or base.
func recordTarget(ctx context.Context, s *Store, at *refs.Snapshot, by identity.Principal, p Place, t target) (Place, error) {
	objects := s.Repo.NewQuarantine()
	defer objects.Close()
	same, err := p.move(ctx, s, objects, t, p.Head)
	if err != nil {
		return p, err
	}
	if !same && p.Queued != nil {
		p.LeaveQueue("its target or its change is no longer the one that was promoted")
	}
	update, err := p.Record(at, objects, by, Operation{Kind: KindRetarget})
	if err != nil {
		return p, err
	}
	tx := refs.Transaction{Kind: KindRetarget, Actor: by.Actor, Updates: []refs.Update{update}, Objects: objects, Receipt: by.Receipt}
	if t.parent != nil { // two Places that target each other at the same moment would make a loop
		tx.Assumes = map[string]object.ID{RefPrefix + t.parent.ID: t.parent.tip}
	}
	_, err = s.Jailer.Admit(ctx, tx)
	return p, err
}

// move gives the Place a target and a head, and lets its reviews lapse accordingly.
// For a queued Place, same reports whether it still makes the same change to the same branch.
func (p *Place) move(ctx context.Context, s *Store, objects *refs.Quarantine, t target, head object.ID) (same bool, err error) {
	was, history := *p, objects.History()
	if p.Base, err = was.forkPoint(history, t, head); err != nil {
		return false, err
	}
	p.Head, p.Target, p.Parent, p.ParentName, p.Checked = head, t.branch, "", "", Checked{}
	if t.parent != nil {
		p.Parent, p.ParentName = t.parent.ID, t.parent.Name
	}
	if was.Stacked() && !was.Base.IsZero() {
		absorbed, err := p.owns(history, was.Base)
		if err != nil {
			return false, err
		}
		if absorbed {
			if err := p.absorb(s, was.Parent, t); err != nil {
				return false, err
			}
		}
	}
	sameAs := change.Span.SameAs
	if was.Stacked() { // whose base may have been amended or squashed, so the new one need not descend from it
		sameAs = change.Span.PickedAs
	}
	if err := p.carryReviews(ctx, objects, was.Head, t.tip, sameAs); err != nil {
		return false, err
	}
	if was.Target != p.Target {
		for i, r := range p.Reviews {
			p.Reviews[i].Lapsed = r.Lapsed || r.Approves
		}
		return false, nil
	}
	if p.Queued == nil {
		return false, nil
	}
	return sameAs(change.Between(was.Base, was.Head), ctx, objects, change.Between(p.Base, p.Head), t.tip)
}

// owns reports whether a commit is part of the Place's own change.
func (p *Place) owns(history *object.History, commit object.ID) (bool, error) {
	if has, err := history.Reaches(p.Head, commit); !has {
		return false, err
	}
	if p.Base.IsZero() {
		return true, nil
	}
	beneath, err := history.Reaches(p.Base, commit)
	return !beneath, err
}

// forkPoint finds where a head's own commits begin. In a stack the earlier base still counts, since the
// Place beneath may have been rewritten, and the commits that it has dropped do not become this one's.
func (p *Place) forkPoint(history *object.History, t target, head object.ID) (object.ID, error) {
	base, err := history.MergeBase(head, t.head())
	if err != nil || t.parent == nil {
		return base, err
	}
	others := []object.ID{t.tip}
	if p.Parent == t.parent.ID {
		others = []object.ID{p.Base, t.tip}
	}
	for _, other := range slices.DeleteFunc(others, object.ID.IsZero) {
		shared, err := history.MergeBase(head, other)
		if err != nil {
			return base, err
		}
		newer := base.IsZero()
		if !newer && !shared.IsZero() {
			if newer, err = history.Reaches(shared, base); err != nil {
				return base, err
			}
		}
		if newer {
			base = shared
		}
	}
	return base, nil
}
