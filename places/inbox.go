package places

import (
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/refs"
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
	Place
	Summary
	Turn   Turn
	Why    string
	Checks CheckState
}

// Inbox returns the first limit open Places, by turn and then newest first. It tells most of them from
// their records alone, and reads no more changes than it must to fill the page.
func (b *Book) Inbox(ctx context.Context, viewer Viewer, limit int) ([]Row, error) {
	at, open, err := b.index.Opened()
	if err != nil {
		return nil, err
	}
	needs := b.Needs()
	var turns [Other + 1][]*Place
	blocked := map[string]bool{} // the Places that need a damaged record, by ID
	fullWait := func(p *Place) (wait, standing, error) {
		w, s, err := b.fullWait(ctx, at, needs, p)
		if blocked[p.ID] || refs.IsDamage(err) {
			return onDamage, standing{base: p.Base}, nil
		}
		return w, s, err
	}
	for _, p := range open {
		if len(turns[Ready]) == limit {
			break
		}
		if current, err := b.withCurrentApprovals(ctx, at, needs, p); err == nil {
			p = current
		} else if refs.IsDamage(err) {
			blocked[p.ID] = true
		} else {
			return nil, err
		}
		wait := needs.waitOf(p)
		// Only the Places that a conflict would put in another turn are merged.
		if turn := viewer.turn(p, wait); turn != viewer.turn(p, min(wait, onConflict)) && (turn == Ready || len(turns[Waiting]) < limit) {
			if wait, _, err = fullWait(p); err != nil {
				return nil, err
			}
		}
		if turn := viewer.turn(p, wait); len(turns[turn]) < limit {
			turns[turn] = append(turns[turn], p)
		}
	}
	var rows []Row
	for turn, places := range turns {
		for _, p := range places[:min(len(places), limit-len(rows))] {
			wait, s, err := fullWait(p)
			if err != nil {
				return nil, err
			}
			row := Row{Place: *p, Turn: Turn(turn), Why: needs.describe(p, wait), Checks: b.CheckState(p, needs)}
			if row.Summary, err = b.summary(ctx, span{s.base, p.Head}, needs); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// withCurrentApprovals asks of a Place whose record has enough approvals what promotion would: whether they still count.
func (b *Book) withCurrentApprovals(ctx context.Context, at *refs.Snapshot, needs *Needs, shared *Place) (_ *Place, err error) {
	if needs.Approvals == 0 || needs.waitOf(shared) <= onApprovals {
		return shared, nil
	}
	objects := b.repo.NewQuarantine()
	defer objects.Close()
	p := *shared
	if err := p.catchUp(ctx, objects, at.TrunkTip()); err != nil {
		return nil, err
	}
	if p.Head == p.Base { // it has landed with another, which its standing says
		return shared, nil
	}
	p.Reviews, err = b.standingReviews(ctx, p)
	return &p, err
}

// wait is the first thing that a Place waits for.
type wait int

const (
	onQueue wait = iota
	onWork
	onDiscard // all of it has landed with another Place
	onChanges
	onConflict
	onFailedCheck
	onRequester // of changes, to look at a revision
	onInherited // a request for changes to a Place whose commits it has
	onDamage    // of a record that it needs
	onPolicy
	onProtection
	onApprovals
	onChecks
	onPromotion
)

func (n *Needs) waitOf(p *Place) wait {
	switch checks := n.state(p); {
	case p.Queued != nil:
		return onQueue
	case p.Head == p.Base:
		return onWork
	case slices.ContainsFunc(p.Reviews, func(r Review) bool { return r.Blocks() && !r.Lapsed }):
		return onChanges
	case checks == Failed:
		return onFailedCheck
	case slices.ContainsFunc(p.Reviews, Review.Blocks):
		return onRequester
	case n.invalid != nil:
		return onPolicy
	case n.protects(p.Name):
		return onProtection
	case n.missingApprovals(p) > 0:
		return onApprovals
	case checks == Pending:
		return onChecks
	}
	return onPromotion
}

// fullWait adds to [Needs.waitOf] what a Place's record does not show.
func (b *Book) fullWait(ctx context.Context, at *refs.Snapshot, needs *Needs, p *Place) (wait, standing, error) {
	w := needs.waitOf(p)
	s, err := b.standing(ctx, at, p.Head)
	switch {
	case err != nil:
		return w, s, err
	case s.landed:
		return min(w, onDiscard), s, nil
	case len(s.conflicts) > 0:
		return min(w, onConflict), s, nil
	case w != onPromotion:
		return w, s, nil
	}
	inherited, err := b.inheritedRequests(p, at.TrunkTip())
	if len(inherited) > 0 {
		w = onInherited
	}
	return w, s, err
}

func (v Viewer) turn(p *Place, w wait) Turn {
	mine := p.Owner == v.Name
	switch {
	case w == onPromotion && v.Maintains:
		return Ready
	case w > onDiscard && slices.ContainsFunc(p.Reviews, func(r Review) bool { return r.Blocks() && r.Author == v.Name && r.Revision < p.Revision }):
		return Waiting
	case mine && w >= onWork && w <= onFailedCheck:
		return Waiting
	case w < onApprovals || !v.Approves || (mine && p.ByHand):
		return Other
	}
	// A reviewer is waited for while approvals are missing, and once what they reviewed has changed.
	at := slices.IndexFunc(p.Reviews, func(r Review) bool { return r.Human && r.Author == v.Name })
	if (at < 0 && w == onApprovals) || (at >= 0 && p.Reviews[at].Lapsed) {
		return Waiting
	}
	return Other
}

func (n *Needs) missingApprovals(p *Place) int {
	missing := n.Approvals
	for _, r := range p.Reviews {
		if p.Counts(r) {
			missing--
		}
	}
	return missing
}

func (n *Needs) describe(p *Place, w wait) string {
	if w == onApprovals {
		return "needs " + counted(n.missingApprovals(p), "more approval")
	}
	return [...]string{
		onQueue: "queued to land", onWork: "has no change yet", onChanges: "changes requested", onConflict: "conflicts with the trunk",
		onFailedCheck: "checks failed", onPolicy: "the trunk's policy is invalid", onProtection: "is a protected branch",
		onDiscard: "has landed with another Place", onRequester: "revised since changes were requested",
		onInherited: "builds on work with changes requested", onDamage: "needs a damaged record",
		onChecks: "waits for checks", onPromotion: "ready to land",
	}[w]
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
