// Package inbox sorts open Places by whose turn it is, and says what each one waits for.
package inbox

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/conflicts"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Turn is whose move it is, as one viewer sees it. A lesser Turn is more pressing.
type Turn int

// The turns of an open Place.
const (
	Ready   Turn = iota // the viewer can land it
	Waiting             // for the viewer to review or revise it
	Other
)

// Viewer is whoever looks at an inbox.
type Viewer struct {
	Name                string
	Approves, Maintains bool
}

// Row is an open Place in an inbox.
type Row struct {
	places.Place
	report.Summary
	Turn   Turn
	Why    string
	Checks checks.State
}

// listing is one reading of the inbox, at one snapshot.
type listing struct {
	store   *places.Store
	at      *refs.Snapshot
	rules   *places.Policy
	damaged map[string]bool // the Places that need a damaged record, by ID
}

// List returns the first limit open Places, by turn and then newest first. It sorts most of them by
// their records alone, and reads no more changes than it must to fill the page.
func List(ctx context.Context, s *places.Store, runner *checks.Runner, viewer Viewer, limit int) (rows []Row, err error) {
	at, open, err := s.Opened()
	if err != nil {
		return nil, err
	}
	l := listing{s, at, s.Policy(), map[string]bool{}}
	turns, err := l.sort(ctx, open, viewer, limit)
	if err != nil {
		return nil, err
	}
	for turn, group := range turns {
		for _, p := range group[:min(len(group), limit-len(rows))] {
			w, base, err := l.fullWait(ctx, p)
			if err != nil {
				return nil, err
			}
			row := Row{Place: *p, Turn: Turn(turn), Why: w.describe(l.rules, p), Checks: runner.State(l.rules, p)}
			if row.Summary, err = report.Summarize(ctx, s, l.rules, base, p.Head); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// sort puts up to limit Places in each turn.
func (l listing) sort(ctx context.Context, open []*places.Place, viewer Viewer, limit int) (turns [Other + 1][]*places.Place, err error) {
	for _, p := range open {
		if len(turns[Ready]) == limit {
			break
		}
		if current, err := l.withCurrentApprovals(ctx, p); err == nil {
			p = current
		} else if refs.IsDamage(err) {
			l.damaged[p.ID] = true
		} else {
			return turns, err
		}
		w := recordedWait(l.rules, p)
		// Only the Places that a conflict would put in another turn are merged.
		if turn := viewer.turn(p, w); turn != viewer.turn(p, min(w, onConflict)) && (turn == Ready || len(turns[Waiting]) < limit) {
			if w, _, err = l.fullWait(ctx, p); err != nil {
				return turns, err
			}
		}
		if turn := viewer.turn(p, w); len(turns[turn]) < limit {
			turns[turn] = append(turns[turn], p)
		}
	}
	return turns, nil
}

// withCurrentApprovals asks, of a Place whose record has enough approvals, whether they still count.
func (l listing) withCurrentApprovals(ctx context.Context, shared *places.Place) (_ *places.Place, err error) {
	if l.rules.Approvals == 0 || recordedWait(l.rules, shared) <= onApprovals {
		return shared, nil
	}
	objects := l.store.Repo.NewQuarantine()
	defer objects.Close()
	p := *shared
	if err := p.UpdateBase(ctx, objects, l.at.TrunkTip()); err != nil {
		return nil, err
	}
	if p.Head == p.Base { // it has landed with another Place, which fullWait finds
		return shared, nil
	}
	p.Reviews, err = review.Current(ctx, l.store, p)
	return &p, err
}

// fullWait adds to [recordedWait] what a Place's record does not show. It also returns the current base.
func (l listing) fullWait(ctx context.Context, p *places.Place) (_ wait, base object.ID, err error) {
	w := recordedWait(l.rules, p)
	status, err := conflicts.WithTarget(ctx, l.store, l.at, p)
	switch {
	case err != nil:
	case status.Landed:
		w = min(w, onDiscard)
	case len(status.Conflicts) > 0:
		w = min(w, onConflict)
	case w == onPromotion: // so it has no request of its own
		var inherited []*fault.Error
		if inherited, err = review.ChangeRequests(l.store, p, l.at.TrunkTip(), ""); len(inherited) > 0 {
			w = onInherited
		}
	}
	if l.damaged[p.ID] || refs.IsDamage(err) {
		return onDamage, p.Base, nil
	}
	return w, status.Base, err
}
