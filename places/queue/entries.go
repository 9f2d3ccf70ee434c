package queue

import (
	"cmp"
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// State is what an entry of the queue is doing.
type State string

// The states of an entry.
const (
	Checking State = "checking" // it is in a prefix whose checks have been asked for
	Waiting  State = "waiting"  // for its turn, or for the Place beneath it
	Blocked  State = "blocked"  // by a broken target
)

// Entry is a Place in the queue of its target.
type Entry struct {
	Place    places.Place
	Target   string
	Position int // in that target's queue, from 1
	State    State
	Reason   string // why it is not being checked, unless it only waits for its turn
}

// queued lists the queued Places of all targets from the front, with the snapshot that has them.
func (q *Queue) queued() (*refs.Snapshot, []places.Place, error) {
	at, open, err := q.store.Opened()
	if err != nil {
		return nil, nil, err
	}
	open = slices.DeleteFunc(open, func(p *places.Place) bool { return p.Queued == nil })
	slices.SortFunc(open, func(x, y *places.Place) int {
		return cmp.Or(x.Queued.Time.Compare(y.Queued.Time), cmp.Compare(x.ID, y.ID))
	})
	list := make([]places.Place, len(open))
	for i, p := range open {
		list[i] = *p
	}
	return at, list, nil
}

// Entries lists the queues of all targets, from the front.
func (q *Queue) Entries() ([]Entry, error) {
	at, queued, err := q.queued()
	if err != nil {
		return nil, err
	}
	rules, checking := q.store.PolicyAt(at), *q.checking.Load()
	entries, lengths := make([]Entry, len(queued)), map[string]int{}
	for i, p := range queued {
		target := p.Branch(at)
		lengths[target]++
		e := Entry{Place: p, Target: target, Position: lengths[target], State: Waiting}
		switch {
		case p.Stacked():
			e.Reason = p.ParentName + " must land first"
		case suspended(&p, p.BranchTip(at), rules):
			e.State, e.Reason = Blocked, p.Queued.Broken.Reason
		case checking[p.ID]:
			e.State = Checking
		}
		entries[i] = e
	}
	return entries, nil
}
