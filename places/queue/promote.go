package queue

import (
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
	"github.com/bailey-forge/bailey/refs"
)

const (
	maxEpisodes  = 10_000
	maxEpisodeID = 64
)

// decision is who lands a Place, and how.
type decision struct {
	places.Promotion
	by         identity.Principal
	unattended bool
}

// beneath is the decision for the parts of a stack below the one that was promoted.
func (d decision) beneath() decision {
	d.Head, d.Message = "", ""
	if d.Episodes != nil { // the promoter has chosen, and chose none of theirs
		d.Episodes = []string{}
	}
	return d
}

// decisionOf is the decision that an entry stands for, if its promoter may still make it.
func (q *Queue) decisionOf(ctx context.Context, entry *places.Queued) (decision, error) {
	if entry.Unattended {
		return decision{by: identity.Forge(q.config.Forge), unattended: true}, nil
	}
	by, err := q.config.Keyring.Active(ctx, entry.By)
	if fault.KindOf(err) != fault.Internal || (err == nil && !by.Maintainer) {
		err = fault.New(fault.Denied, "%s, who queued it, is no longer a maintainer", entry.By.Name).Hint("a maintainer must promote it again")
	}
	return decision{Promotion: entry.Promotion, by: by}, err
}

// Promote moves the target, closes the Place and its task, and records who decided, in one transaction.
// If checks must run first, the Place joins the queue, and stays there if the caller goes away.
// A Place on top of a stack always does, behind the parts beneath it.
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
	parts, err := q.landOrQueue(ctx, name, decision{Promotion: how, by: by})
	if err != nil {
		return places.Place{}, err
	}
	p := parts[len(parts)-1]
	if p.State == places.Promoted || how.NoWait {
		return p, nil
	}
	for _, part := range parts {
		if p, err = q.await(ctx, part); err != nil {
			break
		}
	}
	return p, err
}

// await returns once an entry has landed, has left the queue, or has met a broken target.
func (q *Queue) await(ctx context.Context, entry places.Place) (places.Place, error) {
	p, err := q.store.Await(ctx, entry.ID, func(now places.Place) bool {
		return !now.Queued.Is(entry.Queued) || suspended(&now, now.BranchTip(q.store.Repo.Snapshot()), q.store.Policy())
	})
	switch {
	case err != nil || p.State == places.Promoted:
		return p, err
	case p.Queued.Is(entry.Queued):
		return p, whySuspended(p)
	}
	why := p.LeftQueue
	if why.IsZero() {
		why = fault.Plain("it has changed since")
	}
	return p, fault.New(fault.Conflict, "%s left the queue without landing: %s", p.Name, why)
}

// landOrQueue returns the Place, after the parts of its stack, as it has landed or joined the queue.
func (q *Queue) landOrQueue(ctx context.Context, name string, d decision) ([]places.Place, error) {
	for range maxStale {
		parts, err := q.landNow(ctx, name, d)
		if err != nil || parts[0].State == places.Promoted {
			return parts, err
		}
		if parts, err = q.add(ctx, parts, d); !errors.Is(err, errStackMoved) {
			return parts, err
		}
	}
	return nil, errStackMoved
}

// landNow lands a Place that has nothing to wait for, and refuses one that is blocked.
// It returns any other as it is, after the parts of its stack.
func (q *Queue) landNow(ctx context.Context, name string, d decision) ([]places.Place, error) {
	q.landing.Lock()
	defer q.landing.Unlock()
	return chain.Retry(func() ([]places.Place, error) {
		at, p, err := q.store.FindOpen(name, d.Head)
		if err != nil {
			return nil, err
		}
		if d.unattended && p.Queued != nil {
			return nil, errQueuedMeanwhile
		}
		objects := q.store.Repo.NewQuarantine()
		defer objects.Close()
		stack, err := q.rehearseStack(ctx, at, objects, p, d)
		if err != nil {
			return nil, err
		}
		var parts []places.Place
		for _, r := range stack {
			if !r.mayBeTheTarget() {
				if err := r.refusal(); err != nil {
					return nil, err
				}
			}
			parts = append(parts, r.place)
		}
		if waits, err := q.mustQueue(at, stack[len(stack)-1]); waits || err != nil {
			return parts, err
		}
		r := stack[0]
		if err := q.commit(ctx, stack, places.Checked{}); err != nil {
			return nil, err
		}
		q.tips.note(p.Branch(at), r.commit, r.results)
		return []places.Place{r.place}, nil
	})
}

// mustQueue also holds for a Place that has passed, if others are queued: landing first would waste their checks.
func (q *Queue) mustQueue(at *refs.Snapshot, r *rehearsal) (bool, error) {
	if r.place.Stacked() || r.unchecked || len(r.blockers) > 0 || hasReporter(r.rules) {
		return true, nil
	}
	if len(r.rules.Checks) == 0 {
		return false, nil
	}
	if len(r.rules.Rules.Environment.Images()) > 0 { // only the registry knows whether the results are of today's images
		return true, nil
	}
	others, err := q.store.Select(1, func(p *places.Place) bool { return p.Queued != nil && p.Branch(at) == r.place.Branch(at) })
	return len(others) > 0, err
}
