// Package journal is a run as git stores it.
//
// A run is a chain of signed commits under a hidden ref. Each is a [Record]: its message carries the
// [Run] as it stands afterwards, and its tree is the run's files at that moment. So the tip alone
// says how a run is doing, and stock git can show its work.
//
// A [Chain] appends records, each through the Jailer. A [Replay] adds them up again, into the steps
// that need not be executed and the events that have yet to be taken. Nothing here starts a process.
package journal

import (
	"iter"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// RefPrefix and a run's ID name its chain.
	RefPrefix = refs.Hidden + "runs/"
	// ActivePrefix has a ref only for a run that has not finished, so start-up reads no other.
	ActivePrefix = refs.Hidden + "active-runs/"
	// RecordVersion is the format that is written, and the newest that can be read.
	RecordVersion = 2
)

// The kinds of record, and of the ledger entries that carry them.
const (
	KindStart = "run-start"
	KindStep  = "run-step"
	KindEvent = "run-event"
	KindState = "run-state"
	KindRetry = "run-retry"
	KindEnd   = "run-end"
)

// Record is one link in a run's chain. A fork's chain continues that of the run that it came from.
type Record struct {
	ID    object.ID `json:"-"`
	Files object.ID `json:"-"` // its tree

	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	Origin   object.ID  `json:"origin,omitzero"` // the peer's record that it stands for
	Kind     string     `json:"kind"`
	Time     time.Time  `json:"time"`
	By       refs.Actor `json:"by"`
	Head     object.ID  `json:"head"`         // git's HEAD inside the run
	Log      object.ID  `json:"log,omitzero"` // a blob of what the run printed since the record before
	Step     *Step      `json:"step,omitempty"`
	Event    *Event     `json:"event,omitempty"`
	Run      Run        `json:"run"`
}

// ReadRecord reads one record. The tip of a run's ref gives the run as it stands.
func ReadRecord(src object.Source, id object.ID) (r Record, err error) {
	if err = refs.ReadRecord(src, id, RecordVersion, &r); err == nil {
		r.ID = id
		r.Files, err = object.TreeOf(src, id)
	}
	return r, err
}

// Records lists a chain from tip backwards, into the runs that it was forked from.
func Records(src object.Source, tip object.ID) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for id := tip; !id.IsZero(); {
			r, err := ReadRecord(src, id)
			if !yield(r, err) || err != nil {
				return
			}
			id = r.Previous
		}
	}
}

// MapNames implements [refs.NameMapper].
func (r *Record) MapNames(t refs.NameMap) {
	r.By, r.Run.Actor, r.Run.StartedBy, r.Run.Place = t.Actor(r.By), t.Actor(r.Run.Actor), t.Name(r.Run.StartedBy), t.Place(r.Run.Place)
}
