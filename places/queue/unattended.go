package queue

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/places/internal/worker"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs/object"
)

var (
	errNeedsMaintainer = fault.New(fault.Conflict, "auto_paths does not cover this change").Hint("a maintainer must promote it")
	errQueuedMeanwhile = fault.New(fault.Conflict, "a maintainer has promoted it").Hint("`queue list {repo}` shows its position")
)

func hasAutoPaths(rules *places.Policy) bool {
	return rules.Invalid == nil && rules.Rules.HasAutoPaths()
}

// promoteUnattended lands or queues the oldest Place that auto_paths may cover.
func (q *Queue) promoteUnattended(ctx context.Context, tried *worker.Attempts) (worked bool, err error) {
	rules := q.store.Policy()
	if !hasAutoPaths(rules) {
		return false, nil
	}
	_, open, err := q.store.Opened()
	if err != nil {
		return false, err
	}
	p := tried.Next(open, rules.Rules, func(p *places.Place) bool {
		if p.Queued != nil || !mayLandUnattended(p) {
			return false
		}
		state := checks.Recorded(rules, p)
		return state == checks.Passed || state == checks.Skipped || state == checks.None
	})
	if p == nil {
		return false, nil
	}
	// This rules out most Places without merging or judging them.
	if covered, err := covers(ctx, q.store.Repo, rules, change.Between(p.Base, p.Head)); !covered {
		return true, err
	}
	if last, err := places.ReadOperation(q.store.Repo, p.Tip()); err != nil || last.Kind == places.KindDequeue {
		return true, err // it has just left the queue, and would leave it again
	}
	_, err = q.landOrQueue(ctx, p.ID, decision{by: identity.Forge(q.config.Forge), unattended: true})
	if fault.KindOf(err) != fault.Internal {
		return true, nil // `place show` says what blocks it
	}
	return true, err
}

// mayLandUnattended goes by a Place's record alone.
func mayLandUnattended(p *places.Place) bool {
	return p.Head != p.Base && !p.Remote() && !p.Copied && !p.OnlyImported() && !p.HasObjection() && !p.Draft && !p.Stacked()
}

// checkUnattended looks at the change that the target would get, and at each commit, since those land too.
func (r *rehearsal) checkUnattended(ctx context.Context) error {
	if !r.unattended || len(r.blockers) > 0 {
		return nil
	}
	p := r.place
	if covered, err := covers(ctx, r.objects, r.rules, change.Between(r.onto, r.commit)); err != nil {
		return err
	} else if !covered || !mayLandUnattended(&p) {
		return errNeedsMaintainer
	}
	commits, err := r.objects.History().Range(p.Head, p.BranchTip(r.at))
	if err != nil {
		return err
	}
	sharing, err := r.store.Sharing(commits)
	if err != nil {
		return err
	}
	objectedTo := slices.ContainsFunc(sharing, func(other *places.Place) bool { return other.State != places.Promoted })
	writes, err := review.StillWrites(ctx, r.store, p.Owner, p)
	if err != nil {
		return err
	}
	if _, hasRivals := places.AttemptAt(r.store, &p); objectedTo || !writes || hasRivals {
		return errNeedsMaintainer
	}
	for c, err := range change.OfCommits(ctx, &object.Differ{Source: r.objects}, commits) {
		if err != nil {
			return err
		}
		if needsHuman(r.rules, c) {
			return errNeedsMaintainer
		}
	}
	return nil
}

func covers(ctx context.Context, src object.Source, rules *places.Policy, whole change.Span) (bool, error) {
	changes, err := whole.Changes(ctx, src)
	return err == nil && len(changes) > 0 && !slices.ContainsFunc(changes, func(c object.Change) bool { return needsHuman(rules, c) }), err
}

// needsHuman also holds for a link or a submodule, which can make a covered path stand for anything.
func needsHuman(rules *places.Policy, c object.Change) bool {
	return rules.Invalid != nil || !rules.Rules.AutoPromotes(c.Path) || jailer.Sensitive(c.Path) || (c.To.Exists() && !c.To.IsFile()) ||
		risk.Of(risk.File{Path: c.Path}, nil) >= risk.Instructions
}
