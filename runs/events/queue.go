package events

import (
	"fmt"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// leftQueue returns an event for each operation of an entry that took an open Place out of the queue.
func (f *Feed) leftQueue(entry refs.Entry) (all []Event, err error) {
	for _, u := range entry.Updates {
		more, err := f.leftQueueIn(entry, u)
		if object.IsMissing(err) || f.git.NoteDamage(u.Ref, err) != nil {
			continue // the events of all else must go on
		}
		if err != nil {
			return nil, fmt.Errorf("the events of entry %d: %w", entry.Seq, err)
		}
		all = append(all, more...)
	}
	return all, nil
}

func (f *Feed) leftQueueIn(entry refs.Entry, u refs.Update) (all []Event, err error) {
	ops, err := places.OperationsOf(f.git, u)
	if len(ops) == 0 || ops[0].Previous != u.Old {
		return nil, err
	}
	for _, op := range ops {
		p := op.Place
		if p.LeftQueue.IsZero() || p.State != places.Open || op.Previous.IsZero() {
			continue
		}
		before, err := places.ReadOperation(f.git, op.Previous)
		if err != nil {
			return nil, err
		}
		if before.Place.Queued == nil {
			continue
		}
		e := eventOn(entry, op)
		e.Kind, e.Text, e.Cause = PlaceLeftQueue, p.LeftQueue.For(f.name), p.LeftQueue.BeforeHint(f.name)
		if op.Actor.Name == f.git.Forge().Name {
			if e.Origin, err = f.pusherOf(p); e.Origin.Name == "" || err != nil {
				return nil, err
			}
		}
		all = append(all, e)
	}
	return all, nil
}
