package journal

import (
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// Repo is the repository that holds runs and takes their work.
type Repo struct {
	Name     string
	Git      *refs.Repo
	Jailer   *jailer.Jailer
	Places   *places.Store
	Forge    refs.Signer
	Announce func() // called when a run changes
}

// Latest returns a run's last record.
func (r *Repo) Latest(id string) (Record, error) {
	tip := r.Git.Snapshot().Get(RefPrefix + id)
	if tip.IsZero() {
		return Record{}, fault.New(fault.NotFound, "%s has no run %.100q", r.Name, jailer.Mask(id)).Hint("`run list %s` shows them", r.Name)
	}
	return ReadRecord(r.Git, tip)
}

// OpenPlace returns a run's Place, unless that has been closed.
func (r *Repo) OpenPlace(run Run) (places.Place, error) {
	p, err := r.Places.Find(run.PlaceID)
	if err == nil && (p.State != places.Open || p.ID != run.PlaceID) {
		err = fault.New(fault.Conflict, "the Place %s has been %s", run.Place, p.State).
			Hint("continue in another with `run fork`, or after `place restore` with `run retry`")
	}
	return p, err
}

// MaxSearched bounds how many finished runs are read in a search for one.
const MaxSearched = 5000

// Oldest is an ID that sorts after that of every run in a Place, so a search for them can stop there.
func (r *Repo) Oldest(p places.Place) string {
	if p.Remote() || r.Git.Snapshot().HasFollowed() { // a Place is as old as its arrival at home, which may be long after its runs
		return NewID(time.UnixMilli(0))
	}
	return NewID(p.Created.Add(-time.Hour)) // a run is older than a Place that it makes, and clocks differ
}
