// Package signals stores what comes to a trigger from outside a repository: a schedule's tick, or a webhook.
//
// A signal goes through the ledger like all else, which makes it an event, and makes a webhook that was
// acknowledged survive a crash. Each trigger has a chain of them.
package signals

import (
	"context"
	"iter"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// RefPrefix and a trigger's name give its chain.
const RefPrefix = refs.Hidden + "triggers/"

const version = 1

// A Signal is one link of a chain.
type Signal struct {
	Version  int       `json:"version"`
	Repo     object.ID `json:"repo"`
	Previous object.ID `json:"previous,omitzero"`
	Kind     string    `json:"kind"` // of the event
	Trigger  string    `json:"trigger"`
	Time     time.Time `json:"time"`
	Delivery string    `json:"delivery,omitempty"` // a digest of the sender's ID for it
	Body     string    `json:"body,omitempty"`
}

// Read reads one signal.
func Read(src object.Source, id object.ID) (s Signal, err error) {
	err = refs.ReadRecord(src, id, version, &s)
	return s, err
}

// Of lists a trigger's chain, newest first.
func Of(git *refs.Repo, trigger string) iter.Seq2[Signal, error] {
	return func(yield func(Signal, error) bool) {
		for id := git.Snapshot().Get(RefPrefix + trigger); !id.IsZero(); {
			s, err := Read(git, id)
			if !yield(s, err) || err != nil {
				return
			}
			id = s.Previous
		}
	}
}

// Record adds a signal to its chain, and returns the number of its entry.
func Record(ctx context.Context, jail *jailer.Jailer, forge refs.Signer, by refs.Actor, s Signal) (seq int, err error) {
	at, objects := jail.Repo().Snapshot(), jail.Repo().NewQuarantine()
	defer objects.Close()
	u := refs.Update{Ref: RefPrefix + s.Trigger, Old: at.Get(RefPrefix + s.Trigger)}
	s.Version, s.Repo, s.Previous, s.Body = version, at.RepoID(), u.Old, jailer.Mask(s.Body)
	message, err := refs.RecordMessage("Trigger "+s.Trigger+": "+s.Kind, s)
	if err == nil {
		u.New, err = objects.PutCommit(forge, object.Commit{Tree: object.EmptyTree, Parents: []object.ID{u.Old}, Message: message})
	}
	if err != nil {
		return 0, err
	}
	entry, err := jail.Admit(ctx, refs.Transaction{Kind: s.Kind, Actor: by, Updates: []refs.Update{u}, Objects: objects}, jailer.Text{What: "body", Value: s.Body})
	return entry.Seq, err
}
