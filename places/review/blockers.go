package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Landing is a Place that is about to land.
type Landing struct {
	Place   places.Place // with its current base
	Objects *refs.Quarantine
	Tip     object.ID // of the protected branch, whose CODEOWNERS counts
	// Commit is the result of merging the Place onto Onto. It is zero if there is no merge.
	Onto, Commit object.ID
	Promoter     refs.Actor
	Unattended   bool // it needs no approvals but those of code owners
}

// Blockers returns everything in a Place's review that keeps it from landing. An error means that the forge itself failed.
func Blockers(ctx context.Context, s *places.Store, rules *places.Policy, l Landing) (blockers []*fault.Error, err error) {
	p, tally := &l.Place, NewTally(s, rules)
	if p.Draft {
		blockers = append(blockers, fault.New(fault.Conflict, "%s is a draft", p.Name).
			Hint("once it is finished, %s or a maintainer runs `place edit {repo} %s --ready`", p.Owner, p.Name))
	}
	var promoter string
	if l.Promoter.Human() { // an agent or a run cannot end a person's request
		promoter = l.Promoter.Name
	}
	requests, err := ChangeRequests(s, p, l.Tip, promoter)
	if err != nil {
		return nil, err
	}
	blockers = append(blockers, requests...)
	if p.Reviews, err = tally.Current(ctx, p); err != nil {
		return nil, err
	}
	if missing := MissingApprovals(rules, p); missing > 0 && !l.Unattended {
		blockers = append(blockers, fault.New(fault.Conflict, "%s %s: the policy asks for %d%s", p.Name, DescribeMissing(missing), rules.Approvals, ignoredApprovals(p)).
			Hint("a human writer other than its author can run `place approve {repo} %s`", p.Name))
	}
	if !rules.CodeOwners {
		return blockers, nil
	}
	owners, err := tally.ownerBlockers(ctx, l)
	return append(blockers, owners...), err
}

// ignoredApprovals says why each approval that does not count does not.
func ignoredApprovals(p *places.Place) (words string) {
	for _, r := range p.Reviews {
		if r.Ignored != "" {
			words += "; " + r.Author + " " + r.Ignored
		}
	}
	return words
}

func (t *Tally) ownerBlockers(ctx context.Context, l Landing) (blockers []*fault.Error, err error) {
	p := &l.Place
	spans := []change.Span{change.Between(p.Base, p.Head)}
	// A merge that follows a rename changes a path that the Place does not. That of a stack's part also has the parts beneath.
	if !l.Commit.IsZero() && !p.Stacked() {
		spans = append(spans, change.Between(l.Onto, l.Commit))
	}
	paths, err := changedPaths(ctx, l.Objects, spans...)
	if err != nil {
		return nil, err
	}
	unapproved, err := t.unapproved(ctx, p, l.Tip, paths)
	if fault.KindOf(err) == fault.Invalid {
		return []*fault.Error{fault.New(fault.Conflict, "the code owners of the target are unknown: %s", fault.CauseOf(err)).
			Hint("first land a Place that corrects that file, and changes nothing else")}, nil
	}
	if err != nil {
		return nil, err
	}
	for _, owned := range unapproved {
		blockers = append(blockers, owned.blocker(p))
	}
	_, err = readOwners(l.Objects, l.Commit)
	if fault.KindOf(err) == fault.Invalid {
		return append(blockers, fault.New(fault.Conflict, "%s would leave the code owners unknown: %s", p.Name, fault.CauseOf(err)).
			Hint("%s must correct that file, and push", p.Owner)), nil
	}
	return blockers, err
}

func (o Owned) blocker(p *places.Place) *fault.Error {
	files := text.Line(o.Paths[0])
	if len(o.Paths) > 1 {
		files += fmt.Sprintf(" and %d more", len(o.Paths)-1)
	}
	cause := fmt.Sprintf("%s needs the approval of a code owner of %s: %s%s", p.Name, files, strings.Join(o.Owners, " or "), ignoredApprovals(p))
	if len(o.Unknown) > 0 {
		cause += "; this forge knows no human as " + strings.Join(o.Unknown, " or ")
	}
	if len(o.Humans) == 0 {
		return fault.New(fault.Conflict, "%s", cause).Hint("an admin can add that user or fill that group, or a maintainer can correct CODEOWNERS")
	}
	return fault.New(fault.Conflict, "%s", cause).Hint("one of them who is a writer, and not its author, can run `place approve {repo} %s`", p.Name)
}
