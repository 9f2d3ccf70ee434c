package events

import (
	"strings"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

func (f *Feed) ofNotice(entry refs.Entry, u refs.Update) ([]Event, error) {
	if u.Ref != places.NoticesRef || entry.Kind != places.KindHeld && entry.Kind != places.KindConflicted {
		return nil, nil
	}
	n, err := places.ReadNotice(f.git, u.New)
	if err != nil {
		return nil, err
	}
	if n.Kind == places.KindHeld {
		e := eventBy(n.Pusher)
		e.Kind, e.Push, e.Text = PushHeld, n.Push, strings.Join(n.Rules, ", ")
		return []Event{e}, nil
	}
	e := eventBy(entry.Actor)
	e.Kind, e.Origin, e.Commit, e.Target, e.Text = PlaceConflicted, n.Pusher, n.Head.String(), n.Target, strings.Join(n.Paths, "\n")
	e.Place, e.PlaceID, e.Owner, e.Title, e.Task = n.Place, n.PlaceID, n.Owner, n.Title, n.Task
	return []Event{e}, nil
}
