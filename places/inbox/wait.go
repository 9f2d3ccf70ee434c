package inbox

import (
	"cmp"
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/review"
)

// wait is the first thing that a Place waits for. The order matters: a lesser one must be cleared first.
type wait int

const (
	onQueue wait = iota
	onDraft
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
	onOwnersFile // to be mended
	onApprovals
	onCodeOwner
	onChecks
	onPromotion
)

// NoChange is the [Row.Why] of a Place that waits for its first work.
const NoChange = "has no change yet"

// recordedWait goes by what is known without merging the Place.
func recordedWait(rules *places.Policy, p *standing) wait {
	switch state := checks.Recorded(rules, p.Place); {
	case p.Queued != nil:
		return onQueue
	case p.Draft:
		return onDraft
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
	case p.noOwners:
		return onOwnersFile
	case review.MissingApprovals(rules, p.Place) > 0:
		return onApprovals
	case len(p.owned) > 0:
		return onCodeOwner
	case state == checks.Pending:
		return onChecks
	}
	return onPromotion
}

func (w wait) describe(rules *places.Policy, p *standing) string {
	if w == onApprovals {
		return review.DescribeMissing(review.MissingApprovals(rules, p.Place))
	}
	return [...]string{
		onQueue: "queued to land", onWork: NoChange, onChanges: "changes requested", onConflict: "conflicts with " + cmp.Or(p.ParentName, p.Target, "the trunk"),
		onFailedCheck: "checks failed", onPolicy: "the trunk's policy is invalid", onProtection: "is a protected branch",
		onDiscard: "has landed with another Place", onRequester: "revised since changes were requested",
		onInherited: "builds on work with changes requested", onDamage: "needs a damaged record",
		onDraft: "is a draft", onOwnersFile: "CODEOWNERS is invalid", onCodeOwner: "needs a code owner's approval",
		onChecks: "waits for checks", onPromotion: "ready to land",
	}[w]
}
