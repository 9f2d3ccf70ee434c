package events

import (
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs"
)

// CheckRequested is the kind of event that asks reporters to check a commit.
const CheckRequested = "check-requested"

func (f *Feed) ofCheckRequest(entry refs.Entry, u refs.Update) ([]Event, error) {
	if u.Ref != checks.NoticesRef || entry.Kind != checks.KindRequest {
		return nil, nil
	}
	n, err := checks.ReadNotice(f.git, u.New)
	e := eventBy(entry.Actor)
	e.Kind, e.Ref, e.Commit, e.Checks = CheckRequested, n.Ref, n.Commit.String(), n.Checks
	if n.Place != "" {
		e.Place, e.PlaceID, e.Owner, e.Origin = n.Place, n.PlaceID, n.Owner, n.Pusher
	}
	return []Event{e}, err
}
