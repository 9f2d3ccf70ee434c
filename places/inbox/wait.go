package inbox

import (
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/review"
)

// wait is the first thing that a Place waits for. The order matters: a lesser one must be cleared first.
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

// recordedWait goes by a Place's record alone.
func recordedWait(rules *places.Policy, p *places.Place) wait {
	switch state := checks.Recorded(rules, p); {
	case p.Queued != nil:
		return onQueue
	case p.Head == p.Base:
		return onWork
	case slices.ContainsFunc(p.Reviews, func(r places.Review) bool { return r.Blocks() && !r.Lapsed }):
		return onChanges
	case state == checks.Failed:
		return onFailedCheck
	case slices.ContainsFunc(p.Reviews, places.Review.Blocks):
		return onRequester
	case rules.Invalid != nil:
		return onPolicy
	case rules.Protects(p.Name):
		return onProtection
	case review.MissingApprovals(rules, p) > 0:
		return onApprovals
	case state == checks.Pending:
		return onChecks
	}
	return onPromotion
}

func (v Viewer) turn(p *places.Place, w wait) Turn {
	mine := p.Owner == v.Name
	switch {
	case w == onPromotion && v.Maintains:
		return Ready
	case w > onDiscard && slices.ContainsFunc(p.Reviews, func(r places.Review) bool { return r.Blocks() && r.Author == v.Name && r.Revision < p.Revision }):
		return Waiting
	case mine && w >= onWork && w <= onFailedCheck:
		return Waiting
	case w < onApprovals || !v.Approves || (mine && p.ByHand):
		return Other
	}
	// A reviewer is waited for while approvals are missing, and once what they reviewed has changed.
	at := slices.IndexFunc(p.Reviews, func(r places.Review) bool { return r.Human && r.Author == v.Name })
	if (at < 0 && w == onApprovals) || (at >= 0 && p.Reviews[at].Lapsed) {
		return Waiting
	}
	return Other
}

func (w wait) describe(rules *places.Policy, p *places.Place) string {
	if w == onApprovals {
		return review.DescribeMissing(review.MissingApprovals(rules, p))
	}
	return [...]string{
		onQueue: "queued to land", onWork: "has no change yet", onChanges: "changes requested", onConflict: "conflicts with the trunk",
		onFailedCheck: "checks failed", onPolicy: "the trunk's policy is invalid", onProtection: "is a protected branch",
		onDiscard: "has landed with another Place", onRequester: "revised since changes were requested",
		onInherited: "builds on work with changes requested", onDamage: "needs a damaged record",
		onChecks: "waits for checks", onPromotion: "ready to land",
	}[w]
}
