package events

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	signalPrefix  = refs.Hidden + "triggers/"
	signalVersion = 1
)

// A Signal is a schedule's tick or an incoming webhook. It goes through the ledger like all else, which
// makes it an event, and makes a webhook that was acknowledged survive a crash. Each trigger has a chain of them.
type Signal struct {
	Version  int       `json:"version"`
	Repo     object.ID `json:"repo"`
	Previous object.ID `json:"previous,omitzero"`
	Kind     string    `json:"kind"` // Schedule or Webhook
	Trigger  string    `json:"trigger"`
	Time     time.Time `json:"time"`
	Delivery string    `json:"delivery,omitempty"` // a digest of the sender's ID for it
	Body     string    `json:"body,omitempty"`
}

// Signals lists a trigger's chain, newest first.
func (f *Feed) Signals(trigger string) iter.Seq2[Signal, error] {
	return func(yield func(Signal, error) bool) {
		for id := f.git.Snapshot().Get(signalPrefix + trigger); !id.IsZero(); {
			var s Signal
			err := refs.ReadRecord(f.git, id, signalVersion, &s)
			if !yield(s, err) || err != nil {
				return
			}
			id = s.Previous
		}
	}
}

// Record adds a signal to its chain, and returns the number of its entry.
func (f *Feed) Record(ctx context.Context, jail *jailer.Jailer, by refs.Actor, s Signal) (seq int, err error) {
	at, objects := f.git.Snapshot(), f.git.NewQuarantine()
	defer objects.Close()
	u := refs.Update{Ref: signalPrefix + s.Trigger, Old: at.Get(signalPrefix + s.Trigger)}
	s.Version, s.Repo, s.Previous, s.Body = signalVersion, at.RepoID(), u.Old, jailer.Mask(s.Body)
	message, err := refs.RecordMessage("Trigger "+s.Trigger+": "+s.Kind, s)
	if err == nil {
		u.New, err = objects.PutCommit(f.git.Forge(), object.Commit{Tree: object.EmptyTree, Parents: []object.ID{u.Old}, Message: message})
	}
	if err != nil {
		return 0, err
	}
	entry, err := jail.Admit(ctx, refs.Transaction{Kind: s.Kind, Actor: by, Updates: []refs.Update{u}, Objects: objects}, jailer.Text{What: "body", Value: s.Body})
	return entry.Seq, err
}

func (f *Feed) ofSignal(entry refs.Entry, u refs.Update) ([]Event, error) {
	if !strings.HasPrefix(u.Ref, signalPrefix) || entry.Kind != Schedule && entry.Kind != Webhook {
		return nil, nil
	}
	var s Signal
	err := refs.ReadRecord(f.git, u.New, signalVersion, &s)
	e := by(entry.Actor)
	e.Kind, e.Trigger, e.Text = s.Kind, s.Trigger, s.Body
	return []Event{e}, err
}
