package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs"
)

// maxNamedAhead bounds the Places that a reason names.
const maxNamedAhead = 200

// Remove takes a Place out of the queue, if it is there, and stops its checks.
func (q *Queue) Remove(ctx context.Context, maintainer identity.Principal, name string) (places.Place, error) {
	return q.store.Amend(ctx, maintainer, name, func(p *places.Place) (places.Operation, error) {
		if p.Queued == nil {
			return places.Operation{}, p.CheckOpen("")
		}
		p.LeaveQueue(maintainer.Name + " took it out")
		p.Stop(p.Head)
		return places.Operation{Kind: places.KindDequeue}, nil
	})
}

// eject takes an entry that could not land out of the queue, and records why.
func (q *Queue) eject(ctx context.Context, p places.Place, cause error) error {
	reason := fault.Store(cause)
	if fault.KindOf(cause) == fault.Internal {
		q.config.Log.Error("a promotion failed", "place", p.Name, "error", cause)
		reason = fault.Plain("the forge failed while landing it, and its log has the cause")
		if damage, ok := errors.AsType[*refs.Damage](cause); ok {
			reason = fault.Store(damage.Shown())
		}
	}
	ahead, err := q.landedAhead(p)
	if err != nil {
		q.config.Log.Error("cannot tell which Places were ahead", "place", p.Name, "error", err) // it must leave all the same
	}
	if more := len(ahead) - maxNamedAhead; more > 0 {
		ahead = append([]string{fmt.Sprint(more, " earlier Places")}, ahead[more:]...)
	}
	if len(ahead) > 0 {
		reason = reason.WithNote(fault.Plain(places.AheadPrefix + strings.Join(ahead, ", ")))
	}
	_, err = q.store.Amend(ctx, identity.Forge(q.config.Forge), p.ID, func(now *places.Place) (places.Operation, error) {
		if now.Queued == nil || !sameWork(*now, p) { // the cause may no longer hold
			return places.Operation{}, nil
		}
		now.Eject(reason.Map(jailer.Mask))
		return places.Operation{Kind: places.KindDequeue}, nil
	})
	return err
}

// ejectIfStranded takes out a part of a stack if the one beneath it is no longer on its way to land.
func (q *Queue) ejectIfStranded(ctx context.Context, p places.Place) error {
	beneath, err := q.store.Find(p.Parent)
	if err != nil {
		return q.eject(ctx, p, err)
	}
	if beneath.Queued != nil || beneath.State == places.Promoted {
		return nil
	}
	return q.eject(ctx, p, fault.New(fault.Conflict, "it builds on %s, which has left the queue", beneath.Name).
		Hint("`place show {repo} %s` says why; then promote %s again", beneath.Name, p.Name))
}

// landedAhead names the Places that have landed on an entry's target while it was queued, in their order.
func (q *Queue) landedAhead(p places.Place) (names []string, err error) {
	at := q.store.Repo.Snapshot()
	target := refs.Heads + p.Branch(at)
	for entry, err := range q.store.Repo.EntriesAfter(0, at) {
		if err != nil {
			return nil, err
		}
		if entry.Time.UnixMilli() < p.Queued.Time.UnixMilli() {
			break
		}
		if entry.Kind != places.KindPromote || !slices.ContainsFunc(entry.Updates, func(u refs.Update) bool { return u.Ref == target }) {
			continue
		}
		for _, u := range slices.Backward(entry.Updates) {
			if name, isBranch := strings.CutPrefix(u.Ref, refs.Heads); isBranch && u.New.IsZero() {
				names = append(names, name)
			}
		}
	}
	slices.Reverse(names)
	return names, nil
}

// recordChecks gives an entry the results for which it is about to leave.
func (q *Queue) recordChecks(ctx context.Context, p places.Place, checked places.Checked) error {
	_, err := q.store.Amend(ctx, identity.Forge(q.config.Forge), p.ID, func(now *places.Place) (places.Operation, error) {
		if !now.Queued.Is(p.Queued) || now.Head != p.Head {
			return places.Operation{}, nil
		}
		return checks.Record(now, checked), nil
	})
	return err
}
