package places

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Detail is all that a reviewer reads of a Place, but for its diff.
type Detail struct {
	Summary
	Needs     *Needs
	Revisions []Revision // newest first
	Remarks   []Remark   // oldest first
	Reviews   []Review
	Checks    []CheckReport
	Findings  []jailer.Finding
	// Blockers says why an open Place cannot land now, each with the step that clears it.
	Blockers      []Blocker
	QueuePosition int // from 1, or 0
}

// CheckReport is one check as it stands for a Place's head.
type CheckReport struct {
	Result
	Run   string
	State CheckState
	Tree  object.ID
	Stale bool // merging would now give another tree
}

// Detail gathers the evidence on a Place.
func (b *Book) Detail(ctx context.Context, p Place) (d Detail, err error) {
	at := b.repo.Snapshot()
	h, err := b.history(p)
	if err != nil {
		return d, err
	}
	d.Revisions, d.Needs = h.revisions, b.needsAt(at)
	if d.Remarks, err = h.threads(ctx, b.repo, p); err != nil {
		return d, err
	}
	tree := p.Checked.Tree
	if p.State == Open {
		if tree, err = b.rehearseFor(ctx, &d, at, &p); err != nil {
			return d, err
		}
		if p.Reviews, err = b.standingReviews(ctx, p); err != nil {
			return d, err
		}
	}
	d.Reviews, d.Checks = p.Reviews, b.checkReports(p, d.Needs, h.results, tree)
	d.Summary, err = b.summary(ctx, span{p.Base, p.Head}, d.Needs)
	return d, err
}

// rehearseFor adds what stands between a Place and the trunk, and returns the merge result, if there is one.
func (b *Book) rehearseFor(ctx context.Context, d *Detail, at *refs.Snapshot, p *Place) (tree object.ID, err error) {
	objects := b.repo.NewQuarantine()
	defer objects.Close()
	if err := p.catchUp(ctx, objects, at.TrunkTip()); err != nil {
		return tree, err
	}
	var how Promotion
	if p.Queued != nil {
		how = p.Queued.Promotion
		how.decidedBy = humanName(p.Queued.By)
		line, err := b.queued()
		if d.QueuePosition = 1 + slices.IndexFunc(line, func(other Place) bool { return other.ID == p.ID }); err != nil {
			return tree, err
		}
	}
	e, err := b.examine(ctx, at, objects, *p, jailer.Pusher{Actor: refs.Actor{Name: p.Owner}, Maintainer: true}, how)
	if err != nil {
		return tree, err
	}
	if d.Blockers = e.blockers; e.notRun != nil {
		d.Blockers = append(d.Blockers, Blocker{Error: *e.notRun})
	}
	if e.judged != nil && e.judged.Verdict != jailer.Promoted {
		d.Findings = e.judged.Findings
	}
	return e.tree, nil
}

func (b *Book) checkReports(p Place, needs *Needs, results []Result, tree object.ID) (reports []CheckReport) {
	if p.Checked.Tree.IsZero() {
		results = nil // they are an earlier head's
	}
	report := func(r Result, run string) CheckReport {
		out := CheckReport{Result: r, Run: run, State: Failed, Tree: p.Checked.Tree, Stale: tree != p.Checked.Tree}
		if r.Passed() {
			out.State = Passed
		}
		return out
	}
	if p.State != Open {
		for _, r := range results {
			reports = append(reports, report(r, ""))
		}
		return reports
	}
	running := b.checks.runningFor(p.ID)
	for i, check := range needs.Checks {
		out := CheckReport{Result: Result{Name: check.Name}, Run: check.Run, State: Pending}
		if r := resultFor(results, needs.keys[i]); check.Name == running {
			out.State = Running
		} else if r != nil {
			out = report(*r, check.Run)
		}
		reports = append(reports, out)
	}
	return reports
}
