package places

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
)

const (
	minAbbreviation = 7
	maxEpisodes     = 10_000
	maxEpisodeID    = 64
)

// errUnchecked means that nothing stands in a promotion's way but checks that have yet to run.
var errUnchecked = errors.New("the checks have not run on this merge")

// Promotion says how to land a Place.
type Promotion struct {
	Squash bool   `json:"squash,omitempty"`
	Head   string `json:"-"` // if set, the commit that the promoter saw, whole or abbreviated
	// Message replaces the one that the forge would write, but for its own trailers.
	Message string `json:"message,omitempty"`
	// Release consents to what the policy would now hold, though it did not when the Place was pushed.
	Release bool `json:"release,omitempty"`
	// Episodes are those that the promoter vouches for. Nil means all of the Place's, and empty means none.
	Episodes []string `json:"episodes,omitzero"`
	// NoWait returns the Place as soon as it is queued, if it has to be.
	NoWait bool `json:"-"`

	unattended bool
	decidedBy  string // the human who promotes, which ends their own request for changes
	behind     bool   // others are queued, and landing first would waste their checks
}

// Decision is what the operation that promotes a Place says of the promotion.
type Decision struct {
	Unattended bool     `json:"unattended,omitempty"`
	Episodes   []string `json:"episodes,omitzero"` // as in [Promotion]
}

// Trusts reports whether the promoter's list covers an episode. It does not ask whether there was a promoter.
func (d *Decision) Trusts(episode string) bool {
	return d == nil || d.Episodes == nil || slices.Contains(d.Episodes, episode)
}

// decider says who lands a Place, and how, given the Place as it stands at that moment.
type decider func(Place) (identity.Principal, Promotion, error)

// Promote moves the trunk, closes the Place and its task, and records who decided, in one transaction.
// If checks must run first, the Place takes its turn in the queue, and stays there if the caller goes away.
func (b *Book) Promote(ctx context.Context, by identity.Principal, name string, how Promotion) (Place, error) {
	if err := b.repo.Snapshot().AtHome("promote"); err != nil {
		return Place{}, err
	}
	if len(how.Episodes) > maxEpisodes || slices.ContainsFunc(how.Episodes, func(id string) bool { return len(id) > maxEpisodeID }) {
		return Place{}, fault.New(fault.Limit, "a promotion takes up to %d episode IDs of up to %d bytes", maxEpisodes, maxEpisodeID).Hint("leave the list out to trust them all")
	}
	if listed := strings.Join(how.Episodes, " "); jailer.Mask(listed) != listed {
		return Place{}, fault.New(fault.Invalid, "an episode ID looks like a credential").Hint("give the IDs that `memory recall` shows")
	}
	message, err := checkMessage(how.Message)
	if err != nil {
		return Place{}, err
	}
	how.Message = message
	p, err := b.land(ctx, name, func(p Place) (identity.Principal, Promotion, error) {
		line, err := b.queued()
		now := how
		now.behind = len(line) > 0
		return by, now, cmp.Or(err, checkHead(p, how.Head))
	}, false)
	if !errors.Is(err, errUnchecked) {
		return p, err
	}
	if p, err = b.enqueue(ctx, by, p, how); err != nil || how.NoWait {
		return p, err
	}
	p, err = b.await(ctx, p.ID, func(now Place) bool { return !now.Queued.is(p.Queued) })
	if err == nil && p.State != Promoted {
		err = fault.New(fault.Conflict, "%s left the queue without landing: %s", p.Name, fault.Stored(cmp.Or(p.LeftQueue, "it has changed since")))
	}
	return p, err
}

// land makes one promotion, if nothing blocks it. Once checks have been tried, one that could not be run blocks it too.
func (b *Book) land(ctx context.Context, name string, decide decider, checksTried bool) (Place, error) {
	b.promoting.Lock()
	defer b.promoting.Unlock()
	return chain.Retry(func() (Place, error) {
		at, p, err := b.find(name)
		if err = cmp.Or(err, mustBeOpen(p)); err != nil {
			return p, err
		}
		by, how, err := decide(p)
		if err != nil {
			return p, err
		}
		how.decidedBy = humanName(by.Actor)
		objects := b.repo.NewQuarantine()
		defer objects.Close()
		if err := p.catchUp(ctx, objects, at.TrunkTip()); err != nil {
			return p, err
		}
		e, err := b.examine(ctx, at, objects, p, by.Pusher, how)
		if err == nil {
			err = e.refusal(p)
		}
		if err == nil && how.unattended {
			err = b.allowsUnattended(ctx, e.needs, objects, p, span{at.TrunkTip(), e.result})
		}
		switch {
		case err != nil:
			return p, err
		case checksTried && e.notRun != nil:
			return p, e.notRun
		case e.unchecked || (how.behind && len(e.needs.Checks) > 0):
			return p, errUnchecked
		}
		updates, err := b.closeTask(ctx, at, objects, by, p)
		if err != nil {
			return p, err
		}
		p.Reviews = p.reviewsWithout(Review.Blocks) // only the promoter's own can be left
		p.State, p.ClosedBy, p.Commit, p.Unattended, p.Queued, p.LeftQueue = Promoted, by.Name, e.result, how.unattended, nil, ""
		update, err := p.record(at, objects, by, Operation{Kind: KindPromote, Promotion: &Decision{how.unattended, how.Episodes}})
		if err == nil {
			_, err = b.jail.Commit(ctx, e.judged, refs.Transaction{Kind: KindPromote, Actor: by.Actor, Trunk: at.Trunk(), Updates: append(updates, update)})
		}
		return p, err
	})
}

// closeTask returns the updates that a promotion makes to its Place's task, if it has one.
func (b *Book) closeTask(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, p Place) ([]refs.Update, error) {
	if p.Task == "" {
		return nil, nil
	}
	work := tasks.Work{ID: p.ID, Name: p.Name}
	for _, name := range append([]string{p.Owner}, p.Authors...) {
		author, err := b.directory.Find(ctx, refs.Actor{Name: name})
		if err != nil {
			return nil, err
		}
		work.Authors = append(work.Authors, author)
	}
	return b.Tasks.Closing(at, objects, by, p.Task, work)
}

// humanName is empty for an agent or a run, which cannot speak for a person.
func humanName(actor refs.Actor) string {
	if actor.Human() {
		return actor.Name
	}
	return ""
}

func checkHead(p Place, seen string) error {
	if seen == "" || (len(seen) >= minAbbreviation && strings.HasPrefix(p.Head.String(), strings.ToLower(seen))) {
		return nil
	}
	return fault.New(fault.Conflict, "the head of %s is %s, at revision %d, which is not the commit that you gave", p.Name, p.Head, p.Revision).
		Hint("review what has changed with `place diff {repo} %s --since COMMIT`, then try again with the new head", p.Name)
}
