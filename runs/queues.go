package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// maxQueued is how many unfinished runs a Place may have.
const maxQueued = 1000

// activate writes the record that makes a run active, and puts the run in line.
func (m *Manager) activate(ctx context.Context, last Record, signer refs.Signer, r Record, texts ...jailer.Text) (View, error) {
	if err := m.mark(); err != nil {
		return View{}, err
	}
	a := m.newActive(last)
	a.Lock()
	defer a.Unlock()
	if err := m.enqueue(a, maxQueued); err != nil {
		return View{}, err
	}
	if err := a.Append(ctx, signer, nil, r, texts...); err != nil {
		m.dequeue(a)
		return View{}, err
	}
	a.advance()
	return a.view(), nil
}

func (m *Manager) find(id string) *active {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.active[id]
}

// lock returns a run that has not finished, locked.
func (m *Manager) lock(id string) (*active, error) {
	if a := m.find(id); a != nil {
		if a.Lock(); !a.gone && !a.Last.Run.State.Finished() {
			return a, nil
		}
		a.Unlock()
	}
	last, err := m.repo.Latest(id)
	if err != nil {
		return nil, err
	}
	if peer := refs.PeerOf(last.Run.Actor.Name); peer != "" && !last.Run.State.Finished() {
		return nil, fault.New(fault.Conflict, "the run %s executes on the forge %s", id, peer).Hint("send this command there")
	}
	return nil, fault.New(fault.Conflict, "the run %s has already finished: it is %s", id, last.Run.State).Hint("start a new run, or see `run retry` and `run fork`")
}

// queue lists a Place's unfinished runs. The first has the Place.
func (m *Manager) queue(placeID string) []*active {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.queues[placeID])
}

// queueOrder puts first the run that already has its Place.
func queueOrder(x, y Run) int {
	rank := func(r Run) int { return slices.Index([]State{Running, Sleeping, Queued}, r.State) }
	return cmp.Or(cmp.Compare(rank(x), rank(y)), x.Created.Compare(y.Created))
}

// enqueue puts a locked run in line for its Place, unless a run with its ID is active or the line is full.
func (m *Manager) enqueue(a *active, limit int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	run := a.Last.Run
	if m.active[run.ID] != nil {
		return refs.ErrStale
	}
	if len(m.queues[run.PlaceID]) >= limit {
		return fault.New(fault.Limit, "the Place %s has the limit of %d unfinished runs", run.Place, limit).Hint("wait for them, or cancel some")
	}
	m.active[run.ID], m.queues[run.PlaceID] = a, append(m.queues[run.PlaceID], a)
	a.hasPlace = len(m.queues[run.PlaceID]) == 1
	return nil
}

// dequeue forgets a locked run, and gives its Place to the next.
func (m *Manager) dequeue(a *active) {
	run := a.Last.Run
	a.gone = true
	m.mu.Lock()
	at := slices.Index(m.queues[run.PlaceID], a)
	queue := slices.Delete(m.queues[run.PlaceID], at, at+1)
	delete(m.active, run.ID)
	var next *active
	if m.queues[run.PlaceID] = queue; len(queue) == 0 {
		delete(m.queues, run.PlaceID)
	} else if at == 0 {
		next = queue[0]
	}
	m.mu.Unlock()
	if next != nil {
		next.Lock()
		defer next.Unlock()
		next.hasPlace = true
		next.advance()
	}
}
