package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/merge"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// rehearsal is a promotion that is prepared and judged in quarantine, but not committed.
// Promoting and `place show` share it, so the blockers shown are exactly the refusals given.
type rehearsal struct {
	decision
	store   *places.Store
	at      *refs.Snapshot
	objects *refs.Quarantine
	rules   *places.Policy
	place   places.Place

	commit, tree object.ID // zero if there is no merge
	judged       *jailer.Judgement
	blockers     []Blocker
	unchecked    bool         // some check has no result for this tree
	notRun       *fault.Error // set if that is because it could not be run
}

// Preview is what promoting an open Place would do now.
type Preview struct {
	Place    places.Place // with its current base
	Tree     object.ID    // the merge result; zero if there is none
	Blockers []Blocker
	Findings []jailer.Finding
	Position int // in the queue, from 1; 0 if it is not queued
}

// Preview rehearses the promotion of an open Place, with its entry's options if it is queued.
func (q *Queue) Preview(ctx context.Context, at *refs.Snapshot, p places.Place) (out Preview, err error) {
	// The promoter is not known yet. An agent of the owner's name ends nobody's request for changes.
	d := decision{by: identity.Principal{Pusher: jailer.Pusher{Actor: refs.Actor{Name: p.Owner, Agent: true}, Maintainer: true}}}
	if p.Queued != nil {
		d.Promotion, d.by.Actor = p.Queued.Promotion, p.Queued.By
		entries, err := q.Entries()
		if err != nil {
			return out, err
		}
		out.Position = 1 + slices.IndexFunc(entries, func(other places.Place) bool { return other.ID == p.ID })
	}
	objects := q.store.Repo.NewQuarantine()
	defer objects.Close()
	r, err := rehearse(ctx, q.store, at, objects, p, d)
	if err != nil {
		return out, err
	}
	if r.notRun != nil {
		r.block(r.notRun, "")
	}
	if r.judged != nil && r.judged.Verdict != jailer.Promoted {
		out.Findings = r.judged.Findings
	}
	out.Place, out.Tree, out.Blockers = r.place, r.tree, r.blockers
	return out, nil
}

// rehearse gathers every blocker, not only the first. It returns an error only if the forge itself fails.
func rehearse(ctx context.Context, s *places.Store, at *refs.Snapshot, objects *refs.Quarantine, p places.Place, d decision) (*rehearsal, error) {
	if err := p.UpdateBase(ctx, objects, p.BranchTip(at)); err != nil {
		return nil, err
	}
	r := &rehearsal{decision: d, store: s, at: at, objects: objects, rules: s.PolicyAt(at), place: p}
	for _, guard := range []func(context.Context) error{r.checkPolicy, r.checkMerge, r.checkReview, r.checkResults} {
		err := guard(ctx)
		if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind != fault.Internal {
			r.block(refusal, "")
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *rehearsal) block(why *fault.Error, output string) {
	r.blockers = append(r.blockers, Blocker{*why, output})
}

// refusal is all blockers as one error.
func (r *rehearsal) refusal() error {
	switch len(r.blockers) {
	case 0:
		return nil
	case 1:
		return r.blockers[0].refusal()
	}
	var all fault.List
	for _, blocker := range r.blockers {
		all = append(all, blocker.refusal())
	}
	return fault.New(fault.Conflict, "%s cannot land:%s", r.place.Name, all)
}

func (r *rehearsal) checkPolicy(context.Context) error {
	if r.place.Stacked() {
		return fault.New(fault.Conflict, "%s is stacked on %s", r.place.Name, r.place.ParentName).Hint("promote that first")
	}
	if r.rules.Protects(r.place.Name) {
		return fault.New(fault.Conflict, "%s has become a protected branch, and landing it would delete that", r.place.Name).
			Hint("promote a copy, from `place create {repo} NAME --from %s`; a maintainer's `place discard` closes this Place and keeps its branch", r.place.Name)
	}
	if fault.KindOf(r.rules.Invalid) == fault.Internal {
		return r.rules.Invalid
	}
	return nil // the Jailer refuses a policy that has mistakes
}

// checkMerge makes the commit that would land the Place, and has the Jailer judge it.
func (r *rehearsal) checkMerge(ctx context.Context) (err error) {
	s, p := r.store, r.place
	if p.Reviews, err = review.Current(ctx, s, p); err != nil {
		return err
	}
	commit, err := merge.Commit(ctx, s, r.at, r.objects, p, r.by.Name, r.Promotion)
	if err != nil {
		return err
	}
	if r.commit, err = r.objects.PutCommit(s.Repo.Forge(), commit); err != nil {
		return err
	}
	author, err := r.author(ctx)
	if err != nil {
		return err
	}
	r.judged, err = s.Jailer.JudgePromotion(ctx, jailer.Promotion{
		At: r.at, Objects: r.objects, Author: author, Branch: p.Name, Head: p.Head, Waivers: p.Waivers, Result: r.commit, Squash: r.Squash, Target: p.Target,
	})
	if err != nil {
		return err
	}
	r.tree = commit.Tree
	if r.Release {
		r.judged.Release()
	}
	switch r.judged.Verdict {
	case jailer.Held:
		return jailer.Refusal("the trunk's policy holds changes in "+p.Name+" that no maintainer has let through", r.judged.Findings).
			Hint("if you have reviewed them, promote with --release")
	case jailer.Discarded:
		return jailer.Refusal("the trunk's policy refuses "+p.Name, r.judged.Findings).Hint("%s must revise the Place", p.Owner)
	}
	return nil
}

// author is the owner, with the keys of all who pushed and the role of the promoter. It is an agent if any pusher was.
func (r *rehearsal) author(ctx context.Context) (jailer.Pusher, error) {
	p := r.place
	owner, err := r.store.Directory.Find(ctx, refs.Actor{Name: p.Owner})
	if err != nil {
		return jailer.Pusher{}, err
	}
	owner.Agent, owner.Maintainer = owner.Agent || p.ByAgent, r.by.Maintainer
	for _, name := range p.Authors {
		if name == p.Owner {
			continue
		}
		other, err := r.store.Directory.Find(ctx, refs.Actor{Name: name})
		if err != nil {
			return jailer.Pusher{}, err
		}
		owner.Keys = slices.Concat(owner.Keys, other.Keys)
	}
	return owner.Pusher, nil
}

func (r *rehearsal) checkReview(ctx context.Context) error {
	tip := r.place.BranchTip(r.at)
	refusals, err := review.Blockers(ctx, r.store, r.rules, review.Landing{
		Place: r.place, Objects: r.objects, Tip: tip, Onto: tip, Commit: r.commit, Promoter: r.by.Actor, Unattended: r.unattended,
	})
	for _, refusal := range refusals {
		r.block(refusal, "")
	}
	return err
}

// checkResults looks at the results of the policy's checks on the merge.
func (r *rehearsal) checkResults(context.Context) error {
	if r.tree.IsZero() {
		return nil
	}
	p, trunk := r.place, r.at.Trunk()
	results, err := checks.ResultsOn(r.store, r.rules, p, r.tree)
	if err != nil {
		return err
	}
	for _, result := range results {
		switch {
		case result == nil:
			r.unchecked = true
		case result.NotRun:
			r.unchecked, r.notRun = true, fault.New(fault.Conflict, "the check %s has no result: %s", result.Name, result.Reason()).
				Hint("once an admin has mended that, `place check` or `place promote` tries again")
		case !result.Passed():
			step := "merge " + trunk
			if p.Base.IsZero() {
				step = "run `" + merge.PullUnrelated(trunk) + "`"
			}
			r.block(fault.New(fault.Conflict, "the check %s failed on the merge of %s into %s: %s", result.Name, p.Name, trunk, result.Reason()).
				Hint("%s must %s, mend it and push; `place check {repo} %s --again` runs it once more", p.Owner, step, p.Name), result.Output)
		}
	}
	return nil
}
