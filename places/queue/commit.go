package queue

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
)

// commit lands promotions that were rehearsed with no blockers, each onto the one before, in one transaction.
// checked, unless it is zero, is recorded as the results of each.
func (q *Queue) commit(ctx context.Context, batch []*rehearsal, checked places.Checked) error {
	tx := refs.Transaction{Kind: places.KindPromote, Actor: batch[0].by.Actor, Trunk: batch[0].at.Trunk()}
	var judged []*jailer.Judgement
	reopened := map[string]bool{}
	for i, r := range batch {
		results := checked
		if i < len(batch)-1 { // one copy of the output is enough
			results.Results = slices.Clone(checked.Results)
			for j := range results.Results {
				results.Results[j].Output = ""
			}
		}
		updates, err := r.record(ctx, results)
		if err != nil {
			return err
		}
		undone, err := places.Reopening(ctx, q.store, r.at, r.objects, r.by, refs.Update{Ref: refs.Heads + r.place.Branch(r.at), Old: r.onto, New: r.commit}, reopened)
		if err != nil {
			return err
		}
		tx.Updates, judged = slices.Concat(tx.Updates, updates, undone), append(judged, r.judged)
		if r.by.Actor != tx.Actor { // each Place's record names its own promoter
			tx.Actor = identity.Forge(q.config.Forge).Actor
		}
	}
	joined, err := jailer.Join(judged)
	if err != nil {
		return err
	}
	_, err = q.store.Jailer.Commit(ctx, joined, tx)
	return err
}

// record closes the Place and its task, and returns the updates of their records.
func (r *rehearsal) record(ctx context.Context, checked places.Checked) ([]refs.Update, error) {
	updates, err := r.closeTask(ctx)
	if err != nil {
		return nil, err
	}
	p, before := &r.place, r.place.Tip()
	if len(checked.Results) > 0 {
		if op := checks.Record(p, checked); op.Kind != "" {
			if _, err := p.Record(r.at, r.objects, identity.Forge(r.forge), op); err != nil {
				return nil, err
			}
		}
	}
	p.DropReviews(places.Review.Blocks) // only the promoter's own can be left
	p.State, p.ClosedBy, p.Commit, p.Unattended, p.Queued, p.LeftQueue = places.Promoted, r.by.Name, r.commit, r.unattended, nil, fault.Stored{}
	update, err := p.Record(r.at, r.objects, r.by, places.Operation{Kind: places.KindPromote, Promotion: &places.Decision{Unattended: r.unattended, Episodes: r.Episodes}})
	update.Old = before
	return append(updates, update), err
}

// closeTask returns the updates that a promotion makes to its Place's task, if it has one.
func (r *rehearsal) closeTask(ctx context.Context) ([]refs.Update, error) {
	p := r.place
	if p.Task == "" {
		return nil, nil
	}
	work := tasks.Work{ID: p.ID, Name: p.Name}
	for _, name := range append([]string{p.Owner}, p.Authors...) {
		author, err := r.store.Directory.Find(ctx, refs.Actor{Name: name})
		if err != nil {
			return nil, err
		}
		work.Authors = append(work.Authors, author)
	}
	return r.store.Tasks.Closing(r.at, r.objects, r.by, p.Task, work)
}
