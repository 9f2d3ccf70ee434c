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
	// Stopped, if set, says why the work on a Place will not go on without the viewer. It is empty for any other Place.
	Stopped func(*places.Place) string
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
	tally   *review.Tally
	damaged map[string]bool // the Places that need a damaged record, by ID
}

// List returns the first limit open Places, by turn and then newest first. It sorts most of them by
// their records alone, and reads no more changes than it must to fill the page.
func List(ctx context.Context, s *places.Store, runner *checks.Runner, viewer Viewer, limit int) (rows []Row, err error) {
	at, open, err := s.Opened()
	if err != nil {
		return nil, err
	}
	rules := s.Policy()
	l := listing{s, at, rules, review.NewTally(s, rules), map[string]bool{}}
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
			row := Row{Place: *p.Place, Turn: Turn(turn), Why: p.why(l.rules, w), Checks: runner.State(l.rules, p.Place)}
			if row.Summary, err = report.Summarize(ctx, s, l.rules, base, p.Head); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// sort puts up to limit Places in each turn.
func (l listing) sort(ctx context.Context, open []*places.Place, viewer Viewer, limit int) (turns [Other + 1][]*standing, err error) {
	for _, shared := range open {
		if len(turns[Ready]) == limit {
			break
		}
		p, err := l.standingOf(ctx, shared, viewer)
		if refs.IsDamage(err) {
			l.damaged[p.ID] = true
		} else if err != nil {
			return turns, err
		}
		w := recordedWait(l.rules, p)
		turn, reason := viewer.turnOf(p, w)
		// Only the Places that a conflict would put in another turn are merged.
		if inConflict, _ := viewer.turnOf(p, min(w, onConflict)); turn != inConflict && (turn == Ready || len(turns[Waiting]) < limit) {
			if w, _, err = l.fullWait(ctx, p); err != nil {
				return turns, err
			}
			turn, reason = viewer.turnOf(p, w)
		}
		if turn != Waiting && w != onQueue && viewer.Stopped != nil {
			if why := viewer.Stopped(p.Place); why != "" {
				turn, reason = Waiting, why
			}
		}
		if p.reason = reason; len(turns[turn]) < limit {
			turns[turn] = append(turns[turn], p)
		}
	}
	return turns, nil
}

// fullWait adds to [recordedWait] what a Place's record does not show. It also returns the current base.
func (l listing) fullWait(ctx context.Context, p *standing) (_ wait, base object.ID, err error) {
	w := recordedWait(l.rules, p)
	status, err := conflicts.WithTarget(ctx, l.store, l.at, p.Place)
	switch {
	case err != nil:
	case status.Landed:
		w = min(w, onDiscard)
	case len(status.Conflicts) > 0:
		w = min(w, onConflict)
	case w == onPromotion: // so it has no request of its own
		var inherited []*fault.Error
		if inherited, err = review.ChangeRequests(l.store, p.Place, p.BranchTip(l.at), ""); len(inherited) > 0 {
			w = onInherited
		}
	}
	if l.damaged[p.ID] || refs.IsDamage(err) {
		return onDamage, p.Base, nil
	}
	return w, status.Base, err
}
