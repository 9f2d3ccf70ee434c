package events

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// MaxSearched bounds how many entries back the latest events are looked for.
const MaxSearched = 10_000

// Feed is the events of one repository. It costs nothing until it is read, and is safe for concurrent use.
type Feed struct {
	ledger   refs.Forward
	name     string
	forgeURL string
	git      *refs.Repo
	places   *places.Store
}

// NewFeed returns the feed of the repository with this name. forgeURL is where a browser reaches the forge.
func NewFeed(name, forgeURL string, git *refs.Repo, book *places.Store) *Feed {
	return &Feed{ledger: refs.Forward{Repo: git}, name: name, forgeURL: strings.TrimSuffix(forgeURL, "/"), git: git, places: book}
}

// Since lists the events after a Position, oldest first, up to a snapshot.
func (f *Feed) Since(after Position, at *refs.Snapshot) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if after.Seq > at.Seq() {
			yield(Event{}, fault.New(fault.Invalid, "the ledger of %s ends at entry %d, before %d", f.name, at.Seq(), after.Seq).
				Hint("give the seq or id of one of this repository's events"))
			return
		}
		for entry, err := range f.ledger.After(max(after.Seq-1, 0), at) {
			var list []Event
			if err == nil && after != End(entry.Seq) {
				list, err = f.Of(entry)
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
			for i, e := range list {
				if (entry.Seq > after.Seq || i >= after.N) && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// Latest returns up to limit events that pass a filter, newest first.
func (f *Feed) Latest(at *refs.Snapshot, limit int, filter func(Event) bool) (latest []Event, err error) {
	for entry, err := range f.git.EntriesAfter(max(at.Seq()-MaxSearched, 0), at) {
		var list []Event
		if err == nil {
			list, err = f.Of(entry)
		}
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(list) {
			if !filter(e) {
				continue
			}
			if latest = append(latest, e); len(latest) >= limit {
				return latest, nil
			}
		}
	}
	return latest, nil
}

// Follow is [Feed.Since] without an end. It finishes with an error, as when ctx ends.
func (f *Feed) Follow(ctx context.Context, after Position) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for after := after; ctx.Err() == nil; {
			at := f.git.Snapshot()
			for e, err := range f.Since(after, at) {
				if ctx.Err() != nil {
					break
				}
				if !yield(e, err) || err != nil {
					return
				}
			}
			after = End(at.Seq())
			select {
			case <-at.Superseded():
			case <-ctx.Done():
			}
		}
		yield(Event{}, context.Cause(ctx))
	}
}
