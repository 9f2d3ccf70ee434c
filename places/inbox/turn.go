package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
)

// standing is an open Place, and what it means to the viewer.
type standing struct {
	*places.Place // whose reviews are current, if that could change its turn

	owned    []review.Owned // files that still need a code owner
	noOwners bool           // CODEOWNERS cannot be read
	counts   bool           // the viewer's approval would count
	reason   string         // why it is the viewer's turn, if the wait alone does not say
}

// turnOf decides whose turn it is, if the Place waits for w.
func (v Viewer) turnOf(p *standing, w wait) (_ Turn, reason string) {
	mine := p.Owner == v.Name
	reviewed := slices.IndexFunc(p.Reviews, func(r places.Review) bool { return r.Human && r.Author == v.Name })
	asked := slices.IndexFunc(p.Questions, func(q places.Question) bool { return q.For == v.Name })
	requested := slices.Contains(p.Awaited, v.Name)
	switch {
	case asked >= 0:
		return Waiting, "a question from " + p.Questions[asked].By + " is waiting"
	case w == onDraft && mine:
		return Waiting, ""
	case w > onDiscard && reviewed >= 0 && p.Reviews[reviewed].Blocks() && p.Reviews[reviewed].Revision < p.Revision:
		return Waiting, revised
	case requested && (w > onDiscard || w == onDraft):
		return Waiting, "review requested"
	case w == onPromotion && v.Maintains:
		return Ready, ""
	case mine && w >= onWork && w <= onFailedCheck:
		return Waiting, ""
	case mine && !p.LeftQueue.IsZero() && !strings.HasPrefix(p.LeftQueue.String(), v.Name+" "): // unless they took it out themselves
		return Waiting, ""
	case w < onApprovals || !v.Approves || !p.counts:
		return Other, ""
	case reviewed >= 0 && p.Reviews[reviewed].Lapsed:
		return Waiting, revised
	case reviewed >= 0:
		return Other, ""
	case slices.ContainsFunc(p.owned, func(o review.Owned) bool { return slices.Contains(o.Humans, v.Name) }):
		return Waiting, "needs you as a code owner"
	case w == onApprovals:
		return Waiting, ""
	}
	return Other, ""
}

const revised = "revised since your review"

// why says in a few words what a Place waits for, or what it wants of the viewer.
func (p *standing) why(rules *places.Policy, w wait) string {
	switch {
	case p.reason != "":
		return p.reason
	case p.LeftQueue.IsZero() || w == onQueue || w == onDraft:
		return w.describe(rules, p)
	case w < onChecks:
		return "left the queue: " + w.describe(rules, p)
	}
	cause, _, _ := strings.Cut(p.LeftQueue.String(), "\n") // since nothing in the Place itself shows it
	return fmt.Sprintf("left the queue: %.200s", cause)
}

// standingOf asks, of a Place whose record has enough approvals, whether they still count, and which code owners it needs.
func (l listing) standingOf(ctx context.Context, shared *places.Place, viewer Viewer) (*standing, error) {
	p := &standing{Place: shared}
	w := recordedWait(l.rules, p)
	if w < onApprovals {
		return p, nil
	}
	excluded, err := l.tally.Excludes(ctx, shared, viewer.Name)
	if err != nil {
		return p, err
	}
	p.counts = excluded == ""
	if !l.rules.CodeOwners && (l.rules.Approvals == 0 || len(shared.Reviews) == 0) {
		return p, nil
	}
	objects := l.store.Repo.NewQuarantine()
	defer objects.Close()
	current, tip := *shared, shared.BranchTip(l.at)
	if err := current.UpdateBase(ctx, objects, tip); err != nil {
		return p, err
	}
	if current.Head == current.Base { // it has landed with another Place, which fullWait finds
		return p, nil
	}
	if current.Reviews, err = l.tally.Current(ctx, &current); err != nil {
		return p, err
	}
	p.Place = &current
	p.owned, err = l.tally.Unapproved(ctx, &current, tip)
	if p.noOwners = fault.KindOf(err) == fault.Invalid; p.noOwners {
		return p, nil
	}
	return p, err
}
