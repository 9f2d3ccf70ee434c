package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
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
	forge   refs.Signer
	tips    *tipResults
	at      *refs.Snapshot
	objects *refs.Quarantine
	rules   *places.Policy
	place   places.Place
	onto    object.ID // the target's tip, or the commit of the entry ahead

	commit, tree object.ID // zero if there is no merge
	judged       *jailer.Judgement
	blockers     []Blocker
	results      []places.Result // of the checks on tree
	unchecked    bool            // some check has no result for this tree
	notRun       *fault.Error    // set if that is because it could not be run
}

func (q *Queue) newRehearsal(at *refs.Snapshot, objects *refs.Quarantine, p places.Place, d decision) *rehearsal {
	return &rehearsal{decision: d, store: q.store, forge: q.config.Forge, tips: &q.tips, at: at, objects: objects, rules: q.store.PolicyAt(at), place: p, onto: p.BranchTip(at)}
}

// rehearseStack rehearses the parts beneath a Place, from the bottom, and then the Place, each with its recorded checks.
func (q *Queue) rehearseStack(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p places.Place, d decision) (stack []*rehearsal, err error) {
	top := q.newRehearsal(at, objects, p, d)
	var parts []places.Place
	if p.Stacked() {
		parts, err = q.store.Stack(p)
		if err := top.note(err); err != nil {
			return nil, err
		}
	}
	for _, part := range parts {
		if part.ID != p.ID {
			stack = append(stack, q.newRehearsal(at, objects, part, d.beneath()))
		}
	}
	stack = append(stack, top)
	for _, r := range stack {
		if err := r.askGuards(ctx); err != nil {
			return nil, err
		}
		if err := r.checkResults(); err != nil {
			return nil, err
		}
	}
	return stack, nil
}

// askGuards gathers every blocker but those of checks, not only the first. It returns an error only if the forge itself fails.
func (r *rehearsal) askGuards(ctx context.Context) error {
	if err := r.place.UpdateBase(ctx, r.objects, r.onto); err != nil {
		return err
	}
	for _, guard := range []func(context.Context) error{r.checkPolicy, r.checkMerge, r.checkJailer, r.checkReview, r.checkUnattended} {
		if err := r.note(guard(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// note makes a blocker of a refusal, and returns any other error.
func (r *rehearsal) note(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind != fault.Internal {
		r.block(refusal, "")
		return nil
	}
	return err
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
	if r.rules.Protects(r.place.Name) {
		return fault.New(fault.Conflict, "%s has become a protected branch, and landing it would delete that", r.place.Name).
			Hint("promote a copy, from `place create {repo} NAME --from %s`; a maintainer's `place discard` closes this Place and keeps its branch", r.place.Name)
	}
	if fault.KindOf(r.rules.Invalid) == fault.Internal {
		return r.rules.Invalid
	}
	return places.CheckAttempt(r.store, &r.place) // the Jailer refuses a policy that has mistakes
}

// checkMerge makes the commit that would land the Place, unless that has been done.
func (r *rehearsal) checkMerge(ctx context.Context) (err error) {
	s, p := r.store, r.place
	if !r.commit.IsZero() {
		return s.CheckBranch(r.at, p.Branch(r.at))
	}
	if p.Reviews, err = review.Current(ctx, s, p); err != nil {
		return err
	}
	commit, err := merge.Onto(ctx, s, r.at, r.objects, r.onto, p, r.by.Name, r.Promotion)
	if err != nil {
		return err
	}
	r.tree = commit.Tree
	r.commit, err = r.objects.PutCommit(r.forge, commit)
	return err
}

// checkJailer has the Jailer judge the commit.
func (r *rehearsal) checkJailer(ctx context.Context) error {
	p := r.place
	if r.commit.IsZero() {
		return nil
	}
	author, err := r.author(ctx)
	if err != nil {
		return err
	}
	promotion := jailer.Promotion{
		At: r.at, Objects: r.objects, Author: author, Branch: p.Name, Head: p.Head, Waivers: p.Waivers,
		Target: p.Target, Onto: r.onto, Result: r.commit, Squash: r.Squash,
	}
	if p.Stacked() {
		promotion.Base = p.Base
	}
	if r.judged, err = r.store.Jailer.JudgePromotion(ctx, promotion); err != nil {
		return err
	}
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
	landing := review.Landing{Place: r.place, Objects: r.objects, Tip: r.place.BranchTip(r.at), Promoter: r.by.Actor, Unattended: r.unattended}
	if !r.place.Stacked() { // whose merge also holds the parts beneath it, which need their own approvals
		landing.Onto, landing.Commit = r.onto, r.commit
	}
	refusals, err := review.Blockers(ctx, r.store, r.rules, landing)
	for _, refusal := range refusals {
		r.block(refusal, "")
	}
	return err
}

// checkResults looks at the Place's recorded results of the policy's checks on the merge.
func (r *rehearsal) checkResults() error {
	if r.tree.IsZero() {
		return nil
	}
	results, err := checks.ResultsOn(r.store, r.rules, r.place, r.tree)
	if err != nil {
		return r.note(err)
	}
	for _, result := range results {
		r.weigh(result)
	}
	return nil
}

// weigh takes in the result of one check, which is nil if there is none.
func (r *rehearsal) weigh(result *places.Result) {
	if result == nil {
		r.unchecked = true
		return
	}
	r.results = append(r.results, *result)
	p, target := r.place, r.place.Branch(r.at)
	switch broken := r.tips.broken(target, r.onto, []places.Result{*result}); {
	case result.NotRun:
		r.unchecked, r.notRun = true, fault.New(fault.Conflict, "the check %s has no result: %s", result.Name, result.Reason()).
			Hint("once an admin has mended that, `place check` or `place promote` tries again")
	case broken != nil:
		r.block(broken, result.Output)
	case !result.Passed():
		step := "merge " + target
		if p.Base.IsZero() {
			step = "run `" + merge.PullUnrelated(target) + "`"
		}
		r.block(fault.New(fault.Conflict, "the check %s failed on the merge of %s into %s: %s", result.Name, p.Name, target, result.Reason()).
			Hint("%s must %s, mend it and push; `place check {repo} %s --again` runs it once more", p.Owner, step, p.Name), result.Output)
	}
}

// mayBeTheTarget reports whether only failed checks block the Place, and its target is not known to pass them.
// Then the queue finds out whose fault they are.
func (r *rehearsal) mayBeTheTarget() bool {
	count := len(failures(r.results))
	return count > 0 && count == len(r.blockers) && !r.unattended && r.tips.outcome(r.place.Branch(r.at), r.onto, r.results) != passed
}
