package checks

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/merge"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// ErrSuperseded ends work on a head that is no longer wanted.
var ErrSuperseded = fault.New(fault.Conflict, "the Place changed while its checks ran").Hint("`place show {repo} PLACE` says how it stands now")

// checkPlace fills in the candidate with the merge of one Place, checks it, and records the results in that Place.
// It gives up with [ErrSuperseded] once the Place has another head, is closed, or is no longer accepted by wanted.
func (r *Runner) checkPlace(ctx context.Context, id string, c Candidate, wanted func(places.Place) bool) error {
	s := r.store
	at, p, err := s.FindOpen(id, "")
	if err != nil {
		return err
	}
	rules := s.PolicyAt(at)
	if len(rules.Checks) == 0 {
		return rules.Invalid
	}
	c.At, c.Objects, c.Places = at, s.Repo.NewQuarantine(), []places.Place{p}
	defer c.Objects.Close()
	c.Target, c.Base = p.Branch(at), p.BranchTip(at)
	sameWork := func(now places.Place) bool {
		return now.State == places.Open && now.Head == p.Head && now.Branch(at) == c.Target
	}
	ctx, stop := r.watcher.while(ctx, p.ID, func(now places.Place, rulesNow *places.Policy) bool {
		return sameWork(now) && wanted(now) && slices.Equal(rulesNow.CheckKeys, rules.CheckKeys)
	})
	defer stop()
	commit, err := r.merge(ctx, at, c.Objects, p)
	if err != nil {
		return causeOr(ctx, err)
	}
	candidate := c
	candidate.Commit = commit
	a, err := r.begin(ctx, candidate)
	if err != nil {
		return causeOr(ctx, err)
	}
	defer r.end(a) // only after the results are recorded, so that the Place never shows older ones in between
	checked, err := r.complete(ctx, a)
	if err != nil {
		return err
	}
	_, err = s.Amend(context.WithoutCancel(ctx), identity.Forge(r.config.Forge), p.ID, func(now *places.Place) (places.Operation, error) {
		if !sameWork(*now) {
			return places.Operation{}, ErrSuperseded
		}
		if tip := now.BranchTip(s.Repo.Snapshot()); checked.Trunk != tip && now.Checked.Trunk == tip {
			return places.Operation{}, nil // it has results for a later merge
		}
		return Record(now, checked), nil
	})
	return err
}

// merge returns the commit that would land a Place.
func (r *Runner) merge(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p places.Place) (object.ID, error) {
	select {
	case r.merging <- struct{}{}:
		defer func() { <-r.merging }()
	case <-ctx.Done():
		return object.ID{}, context.Cause(ctx)
	}
	forge := r.config.Forge
	commit, err := merge.Commit(ctx, r.store, at, objects, p, forge.Name, places.Promotion{})
	if err != nil {
		return object.ID{}, err
	}
	return objects.PutCommit(forge, commit)
}

// Record gives a Place new results, and returns the operation that does so. Only the operation keeps their output.
// It has no kind if the Place has these results already.
func Record(p *places.Place, checked places.Checked) places.Operation {
	same := func(x, y places.Result) bool { return x.Key == y.Key && (x.Time.Equal(y.Time) || x.Outage && y.Outage) }
	if p.Checked.Tree == checked.Tree && slices.EqualFunc(p.Checked.Results, checked.Results, same) {
		return places.Operation{}
	}
	p.Checked, p.Checked.Results = checked, slices.Clone(checked.Results)
	for i := range p.Checked.Results {
		p.Checked.Results[i].Output = ""
	}
	return places.Operation{Kind: places.KindCheck, Checks: checked.Results}
}
