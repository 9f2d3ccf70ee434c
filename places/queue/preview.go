package queue

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Preview is what promoting an open Place would do now.
type Preview struct {
	Place    places.Place // with its current base
	Tree     object.ID    // the merge result; zero if there is none
	Blockers []Blocker    // with those of the parts beneath it
	Findings []jailer.Finding
	Position int // in its target's queue, from 1; 0 if it is not queued
}

// Preview rehearses the promotion of an open Place, with its entry's options if it is queued.
func (q *Queue) Preview(ctx context.Context, at *refs.Snapshot, p places.Place) (out Preview, err error) {
	// The promoter is not known yet. An agent of the owner's name ends nobody's request for changes.
	var d decision
	d.by.Pusher = jailer.Pusher{Actor: refs.Actor{Name: p.Owner, Agent: true}, Maintainer: true}
	if p.Queued != nil {
		d.Promotion, d.by.Actor, d.unattended = p.Queued.Promotion, p.Queued.By, p.Queued.Unattended
		entries, err := q.Entries()
		if err != nil {
			return out, err
		}
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Place.ID == p.ID }); i >= 0 {
			out.Position = entries[i].Position
		}
	}
	objects := q.store.Repo.NewQuarantine()
	defer objects.Close()
	stack, err := q.rehearseStack(ctx, at, objects, p, d)
	if err != nil {
		return out, err
	}
	for _, r := range stack {
		if r.notRun != nil {
			r.block(r.notRun, "")
		}
		if r.place.Queued != nil && suspended(&r.place, r.onto, r.rules) {
			if r.mayBeTheTarget() {
				r.blockers = nil
			}
			r.block(whySuspended(r.place), "")
		}
		if r.judged != nil && r.judged.Verdict != jailer.Promoted {
			out.Findings = append(out.Findings, r.judged.Findings...)
		}
		out.Place, out.Tree, out.Blockers = r.place, r.tree, append(out.Blockers, r.blockers...)
	}
	return out, nil
}
