package conflicts

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
)

const (
	// After each look a watcher rests for restFactor times as long as the look took, within these bounds.
	shortestRest, longestRest, restFactor = time.Second, 30 * time.Second, 20

	maxNoticedPaths = 20
)

// watcher gives each head of a Place one notice if it comes to conflict with its target.
type watcher struct {
	store  *places.Store
	rested time.Time
	seen   map[string]sighting // by the ID of an open Place
	next   int                 // where among the open Places the last look broke off
}

type sighting struct {
	head, target object.ID
	noticed      bool
}

// Watch writes a [places.Notice] of each new conflict with a target, until stop is called.
func Watch(s *places.Store) (stop func()) {
	w := &watcher{store: s, rested: time.Now().Add(shortestRest)}
	return tail.Start(context.Background(), tail.Config{Repo: s.Repo, Step: w.step, Failed: func(err error, failures int) time.Duration {
		if failures == 1 && s.Log != nil {
			s.Log.Error("cannot look for conflicts", "error", err)
		}
		return tail.Backoff(failures, shortestRest, time.Hour)
	}})
}

func (w *watcher) step(ctx context.Context, at *refs.Snapshot) (again time.Time, err error) {
	began := time.Now()
	if began.Before(w.rested) {
		return w.rested, nil
	}
	if at.Follows() || w.store.Repo.Writable() != nil {
		return again, nil //nolint:nilerr // its home does this, or it does once it can write
	}
	at, open, err := w.store.Opened()
	if err != nil {
		return again, err
	}
	seen := make(map[string]sighting, len(open))
	for _, p := range open {
		seen[p.ID] = w.seen[p.ID]
	}
	for range open {
		if ctx.Err() != nil {
			return again, context.Cause(ctx)
		}
		p := open[w.next%len(open)]
		w.next++
		now, lookErr := w.look(ctx, at, p)
		if lookErr == nil {
			seen[p.ID] = now
		} else if !refs.IsDamage(lookErr) { // which the inbox shows
			err = errors.Join(err, lookErr)
		}
		// Places are landing, which must not have to share the processors with merges that are out of date already.
		if p.BranchTip(w.store.Repo.Snapshot()) != p.BranchTip(at) {
			break // the entry that moved it brings another step
		}
	}
	w.seen, w.rested = seen, time.Now().Add(min(max(shortestRest, restFactor*time.Since(began)), longestRest))
	return again, err
}

func (w *watcher) look(ctx context.Context, at *refs.Snapshot, p *places.Place) (sighting, error) {
	before, now := w.seen[p.ID], sighting{head: p.Head, target: at.Get(refs.Heads + p.TargetName(at))}
	// The queue says itself why an entry cannot land.
	if before == now || before.noticed && before.head == p.Head || p.Head == p.Base || p.OnlyImported() || p.Queued != nil {
		return before, nil
	}
	status, err := WithTarget(ctx, w.store, at, p)
	if err != nil || len(status.Conflicts) == 0 || places.CheckAttempt(w.store, p) != nil {
		return now, err
	}
	revisions, err := w.store.Revisions(*p)
	revisions = slices.DeleteFunc(revisions, func(r places.Revision) bool { return r.Rebased })
	if err != nil || len(revisions) == 0 {
		return now, err
	}
	n := places.Notice{Kind: places.KindConflicted, Pusher: revisions[0].Actor, PlaceID: p.ID, Place: p.Name, Owner: p.Owner, Title: p.Title, Task: p.Task,
		Head: p.Head, Target: p.TargetName(at)}
	for _, path := range status.Conflicts[:min(len(status.Conflicts), maxNoticedPaths)] {
		n.Paths = append(n.Paths, jailer.Mask(path))
	}
	now.noticed = true
	return now, w.store.Notices.Add(ctx, n, p.Created)
}
