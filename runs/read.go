package runs

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// View is a run's latest record, with the Run as it is at this moment.
type View struct {
	Record
	Doing string // the step that is under way
	// Active is when it last printed something, or got a record.
	Active time.Time

	log     *pass.Log // of the pass that is under way
	changed <-chan struct{}
}

func (a *active) view() View {
	v := View{Record: a.Last, Active: a.Last.Time, changed: a.Changed()}
	run := &v.Run
	if run.State.Finished() {
		return v
	}
	if a.pass != nil {
		v.Doing, v.log = a.pass.Show(run)
	}
	if news := a.LastNews(); v.log != nil && news.After(v.Active) {
		v.Active = news
	}
	if v.log == nil && (a.pass != nil || run.State == Running) { // it waits for its Place or a slot
		run.State, run.WakesAt, run.WaitingFor, run.Question = Queued, time.Time{}, "", ""
		if a.pass != nil {
			run.Reason = fault.Plain(a.manager.runner.WhyWaiting())
		}
	}
	return v
}

// Get finds a run.
func (m *Manager) Get(id string) (View, error) {
	if a := m.find(id); a != nil {
		a.Lock()
		defer a.Unlock()
		if !a.gone {
			return a.view(), nil
		}
	}
	last, err := m.repo.Latest(id)
	return View{Record: last, Active: last.Time}, m.repo.Git.NameDamage(RefPrefix+id, err)
}

// Query chooses runs. The zero one takes all.
type Query struct {
	Unfinished bool
	Place      *places.Place
	Takes      func(Run) bool
	// Cut, if set, is called with a warning when the list ends before all runs have been looked at.
	Cut func(warning error)
}

// List returns up to limit runs, newest first. It reads no finished run for a query of unfinished ones, and none that is too old for its Place.
func (m *Manager) List(q Query, limit int) (list []View, err error) {
	prefix, passed := RefPrefix, 0
	if q.Unfinished {
		prefix = journal.ActivePrefix
	}
	for name := range m.repo.Git.Snapshot().Under(prefix) {
		if len(list) == limit || (q.Place != nil && name > prefix+m.repo.Oldest(*q.Place)) {
			break
		}
		if passed == journal.MaxSearched && !q.Unfinished {
			if q.Cut != nil {
				q.Cut(fault.New(fault.Limit, "the search stopped after %d runs that do not match, so older ones are missing", passed).
					Hint("page through `run list %s` with no filter", m.repo.Name))
			}
			break
		}
		v, err := m.Get(name[len(prefix):])
		if refs.IsDamage(err) {
			continue // Get has noted it
		}
		if err != nil {
			return nil, err
		}
		if (q.Place == nil || v.Run.PlaceID == q.Place.ID) && (q.Takes == nil || q.Takes(v.Run)) {
			list = append(list, v)
		} else {
			passed++
		}
	}
	return list, nil
}

// Wait returns when a run has finished. If w is not nil, it gets the run's log from an offset on, as it grows.
func (m *Manager) Wait(ctx context.Context, id string, w io.Writer, from int64) (View, error) {
	for {
		at := m.repo.Git.Snapshot()
		v, err := m.Get(id)
		if err == nil && w != nil {
			from, err = m.History().Log(v, w, from, math.MaxInt64)
		}
		if err != nil || v.Run.State.Finished() {
			return v, err
		}
		if v.changed == nil {
			v.changed = at.Superseded() // it is not active here, so only a new record can change it
		}
		select {
		case <-v.changed:
		case <-ctx.Done():
			return v, context.Cause(ctx)
		case <-m.ctx.Done():
			return v, context.Cause(m.ctx)
		}
	}
}
