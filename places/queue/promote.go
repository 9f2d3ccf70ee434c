package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/merge"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
)

const (
	maxEpisodes  = 10_000
	maxEpisodeID = 64
)

// errUnchecked means that nothing stands in a promotion's way but checks that have yet to run.
var errUnchecked = errors.New("the checks have not run on this merge")

// decision is who lands a Place, and how.
type decision struct {
	places.Promotion
	by         identity.Principal
	unattended bool
	behind     bool // others are queued, and landing first would waste their checks
}

// decider makes the decision for a Place as it is at the moment of landing.
type decider func(places.Place) (decision, error)

// Promote moves the trunk, closes the Place and its task, and records who decided, in one transaction.
// If checks must run first, the Place takes its turn in the queue, and stays there if the caller goes away.
func (q *Queue) Promote(ctx context.Context, by identity.Principal, name string, how places.Promotion) (_ places.Place, err error) {
	if err := q.store.Repo.Snapshot().AtHome("promote"); err != nil {
		return places.Place{}, err
	}
	if len(how.Episodes) > maxEpisodes || slices.ContainsFunc(how.Episodes, func(id string) bool { return len(id) > maxEpisodeID }) {
		return places.Place{}, fault.New(fault.Limit, "a promotion takes up to %d episode IDs of up to %d bytes", maxEpisodes, maxEpisodeID).Hint("leave the list out to trust them all")
	}
	if listed := strings.Join(how.Episodes, " "); jailer.Mask(listed) != listed {
		return places.Place{}, fault.New(fault.Invalid, "an episode ID looks like a credential").Hint("give the IDs that `memory recall` shows")
	}
	if how.Message, err = merge.CheckMessage(how.Message); err != nil {
		return places.Place{}, err
	}
	p, err := q.land(ctx, name, func(p places.Place) (decision, error) {
		entries, err := q.Entries()
		if err != nil {
			return decision{}, err
		}
		return decision{Promotion: how, by: by, behind: len(entries) > 0}, p.CheckOpen(how.Head)
	}, false)
	if !errors.Is(err, errUnchecked) {
		return p, err
	}
	if p, err = q.add(ctx, by, p, how); err != nil || how.NoWait {
		return p, err
	}
	p, err = q.store.Await(ctx, p.ID, func(now places.Place) bool { return !now.Queued.Is(p.Queued) })
	if err == nil && p.State != places.Promoted {
		err = fault.New(fault.Conflict, "%s left the queue without landing: %s", p.Name, fault.Stored(cmp.Or(p.LeftQueue, "it has changed since")))
	}
	return p, err
}

// land makes one promotion, if nothing blocks it. Once checks have been tried, one that could not be run blocks it too.
func (q *Queue) land(ctx context.Context, name string, decide decider, checksTried bool) (places.Place, error) {
	q.landing.Lock()
	defer q.landing.Unlock()
	return chain.Retry(func() (places.Place, error) {
		at, p, err := q.store.FindOpen(name, "")
		if err != nil {
			return p, err
		}
		d, err := decide(p)
		if err != nil {
			return p, err
		}
		objects := q.store.Repo.NewQuarantine()
		defer objects.Close()
		r, err := rehearse(ctx, q.store, at, objects, p, d)
		if err != nil {
			return p, err
		}
		if err := r.refusal(); err != nil {
			return p, err
		}
		if d.unattended {
			if err := r.checkUnattended(ctx); err != nil {
				return p, err
			}
		}
		switch {
		case checksTried && r.notRun != nil:
			return p, r.notRun
		case r.unchecked || (d.behind && len(r.rules.Checks) > 0):
			return p, errUnchecked
		}
		return r.land(ctx)
	})
}

// land commits a promotion that was rehearsed with no blockers.
func (r *rehearsal) land(ctx context.Context) (places.Place, error) {
	p := r.place
	updates, err := r.closeTask(ctx)
	if err != nil {
		return p, err
	}
	p.DropReviews(places.Review.Blocks) // only the promoter's own can be left
	p.State, p.ClosedBy, p.Commit, p.Unattended, p.Queued, p.LeftQueue = places.Promoted, r.by.Name, r.commit, r.unattended, nil, ""
	update, err := p.Record(r.at, r.objects, r.by, places.Operation{Kind: places.KindPromote, Promotion: &places.Decision{Unattended: r.unattended, Episodes: r.Episodes}})
	if err != nil {
		return p, err
	}
	_, err = r.store.Jailer.Commit(ctx, r.judged, refs.Transaction{Kind: places.KindPromote, Actor: r.by.Actor, Trunk: r.at.Trunk(), Updates: append(updates, update)})
	return p, err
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
