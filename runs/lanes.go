package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// maxInLine is how many unfinished runs a Place may have.
const maxInLine = 1000

// activate writes the record that makes a run active, and puts the run in line.
func (b *Book) activate(ctx context.Context, last Record, signer refs.Signer, r Record, texts ...jailer.Text) (View, error) {
	if err := b.mark(); err != nil {
		return View{}, err
	}
	a := b.newActive(last)
	a.Lock()
	defer a.Unlock()
	if err := b.enlist(a, maxInLine); err != nil {
		return View{}, err
	}
	if err := a.Append(ctx, signer, nil, r, texts...); err != nil {
		b.delist(a)
		return View{}, err
	}
	a.advance()
	return a.view(), nil
}

func (b *Book) find(id string) *active {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.active[id]
}

// lock returns a run that has not finished, locked.
func (b *Book) lock(id string) (*active, error) {
	if a := b.find(id); a != nil {
		if a.Lock(); !a.gone && !a.Last.Run.State.Finished() {
			return a, nil
		}
		a.Unlock()
	}
	last, err := b.repo.Latest(id)
	if err != nil {
		return nil, err
	}
	if peer := refs.PeerOf(last.Run.Actor.Name); peer != "" && !last.Run.State.Finished() {
		return nil, fault.New(fault.Conflict, "the run %s executes on the forge %s", id, peer).Hint("send this command there")
	}
	return nil, fault.New(fault.Conflict, "the run %s has already finished: it is %s", id, last.Run.State).Hint("start a new run, or see `run retry` and `run fork`")
}

// lane lists a Place's unfinished runs. The first has the Place.
func (b *Book) lane(placeID string) []*active {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.lanes[placeID])
}

// inLine puts first the run that already has its Place.
func inLine(x, y Run) int {
	rank := func(r Run) int { return slices.Index([]State{Running, Sleeping, Queued}, r.State) }
	return cmp.Or(cmp.Compare(rank(x), rank(y)), x.Created.Compare(y.Created))
}

// enlist puts a locked run in line for its Place, unless a run with its ID is active or the line is full.
func (b *Book) enlist(a *active, limit int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	run := a.Last.Run
	if b.active[run.ID] != nil {
		return refs.ErrStale
	}
	if len(b.lanes[run.PlaceID]) >= limit {
		return fault.New(fault.Limit, "the Place %s has the limit of %d unfinished runs", run.Place, limit).Hint("wait for them, or cancel some")
	}
	b.active[run.ID], b.lanes[run.PlaceID] = a, append(b.lanes[run.PlaceID], a)
	a.hasPlace = len(b.lanes[run.PlaceID]) == 1
	return nil
}

// delist forgets a locked run, and gives its Place to the next.
func (b *Book) delist(a *active) {
	run := a.Last.Run
	a.gone = true
	b.mu.Lock()
	at := slices.Index(b.lanes[run.PlaceID], a)
	lane := slices.Delete(b.lanes[run.PlaceID], at, at+1)
	delete(b.active, run.ID)
	var next *active
	if b.lanes[run.PlaceID] = lane; len(lane) == 0 {
		delete(b.lanes, run.PlaceID)
	} else if at == 0 {
		next = lane[0]
	}
	b.mu.Unlock()
	if next != nil {
		next.Lock()
		defer next.Unlock()
		next.hasPlace = true
		next.advance()
	}
}
