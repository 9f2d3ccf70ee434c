// Package result turns what a run has left into one push to its Place.
//
// A sandbox holds no key, and its commits could claim anything. So each is written again here, signed
// with the actor's key and with trailers that only the forge can set, and one more takes whatever was
// left uncommitted. A history that the run has rewritten replaces the Place's. If the Place has moved meanwhile, the work is merged onto it.
// The push then faces
// the Jailer like any other.
package result

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

const (
	maxDeliveries    = 10 // tries, while others keep pushing to the Place
	maxHeldToCompare = 1000
)

// Work is what a command that succeeded has left.
type Work struct {
	Run         journal.Run
	Steps       []journal.Record
	Objects     *refs.Quarantine // has Head and Files
	Head, Files object.ID
	LeftOut     []string       // paths that its commits have, and the result must not
	Description string         // for a Place that has none
	At          *refs.Snapshot // the commits of whose branches are not the run's, even if it merged them
}

// Delivery is what became of a run's push. It is zero if there was nothing to push.
type Delivery struct {
	Push      string
	Commit    object.ID
	Discarded bool
	Reason    fault.Stored // why the Jailer held or discarded it
}

// Deliver sends a run's work to its Place as one push.
func Deliver(ctx context.Context, repo *journal.Repo, by identity.Principal, work Work) (Delivery, error) {
	w := writer{Work: work, signer: by.Signer}
	tip, err := w.commit()
	if err != nil || tip == work.Run.Base {
		return Delivery{}, err
	}
	for try := 1; ; try++ {
		place, err := repo.OpenPlace(work.Run)
		if err != nil {
			return Delivery{}, err
		}
		u := refs.Update{Ref: refs.Heads + place.Name, Old: place.Head}
		if u.New, err = w.onto(ctx, place.Head, tip, place.BranchTip(work.At)); err != nil {
			return Delivery{}, err
		}
		push := places.Push{Objects: work.Objects, Updates: []refs.Update{u}}
		if place.Description == "" {
			push.Description = work.Description
		}
		pushed, err := repo.Places.Push(ctx, by, push)
		if err == nil {
			return deliveryOf(repo, pushed, u.New), nil
		}
		if fault.KindOf(err) != fault.Conflict || try == maxDeliveries || repo.Git.Snapshot().Get(u.Ref) == u.Old {
			return Delivery{}, err
		}
	}
}

func deliveryOf(repo *journal.Repo, pushed places.Outcome, head object.ID) Delivery {
	d := Delivery{Push: pushed.ID, Commit: head}
	switch pushed.Verdict {
	case jailer.Discarded:
		d.Commit, d.Discarded = object.ID{}, true
		d.Reason = fault.Store(jailer.Refusal("the Jailer discarded the result, push "+pushed.ID, pushed.Findings))
	case jailer.Held:
		d.Reason = fault.Store(jailer.Refusal("the Jailer held the result, push "+pushed.ID, pushed.Findings).
			Hint("a maintainer decides with `push promote %s %s`, or `push discard`", repo.Name, pushed.ID))
	}
	return d
}

// Delivered looks for a push that a run made before a crash.
func Delivered(repo *journal.Repo, run journal.Run) (Delivery, error) {
	place, err := repo.Places.Find(run.PlaceID)
	if err != nil {
		return Delivery{}, err
	}
	revisions, err := repo.Places.Revisions(place)
	if err != nil {
		return Delivery{}, err
	}
	for _, r := range revisions {
		if r.Actor.Run == run.ID && r.Push != "" {
			return Delivery{Push: r.Push, Commit: r.Head}, nil
		}
	}
	held, err := repo.Jailer.Pushes.List(jailer.Held, maxHeldToCompare)
	for _, push := range held {
		if push.Actor.Run == run.ID {
			return deliveryOf(repo, places.Outcome{ID: push.ID, Verdict: jailer.Held, Findings: push.Findings}, push.Updates[0].New), nil
		}
	}
	return Delivery{}, err
}
