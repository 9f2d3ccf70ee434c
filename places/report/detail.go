// Package report gathers what a reviewer reads of a Place or a held push: its details, its size and risks, and its diff.
package report

import (
	"context"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/review"
)

// Detail is all that a reviewer reads of a Place, except its diff.
type Detail struct {
	Summary
	queue.Preview // of a closed Place, only Place and Tree are set
	Policy        *places.Policy
	Revisions     []places.Revision    // newest first
	Comments      []review.CommentView // oldest first
	Timeline      []places.Moment      // oldest first
	Checks        []checks.Report
}

// Describe gathers the details of a Place.
func Describe(ctx context.Context, s *places.Store, runner *checks.Runner, q *queue.Queue, p places.Place) (d Detail, err error) {
	at := s.Repo.Snapshot()
	h, err := s.History(p)
	if err != nil {
		return d, err
	}
	d.Revisions, d.Policy, d.Place, d.Tree = h.Revisions, s.PolicyAt(at), p, p.Checked.Tree
	d.Timeline = h.Timeline
	if d.Comments, err = review.Comments(ctx, s, p, h); err != nil {
		return d, err
	}
	if p.State == places.Open {
		if d.Preview, err = q.Preview(ctx, at, p); err != nil {
			return d, err
		}
		if d.Place.Reviews, err = review.Current(ctx, s, d.Place); err != nil {
			return d, err
		}
	}
	d.Checks = runner.Reports(d.Policy, p, h.Results, d.Tree)
	d.Summary, err = Summarize(ctx, s, d.Policy, d.Place.Base, p.Head)
	return d, err
}
