package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// StillWrites reports whether an actor could still push a Place of their own that has p's name.
func StillWrites(ctx context.Context, s *places.Store, actor string, p places.Place) (writes bool, err error) {
	who, err := s.Directory.Active(ctx, refs.Actor{Name: actor})
	if err == nil {
		writes, err = who.MayRevise(ctx, p.Name, actor)
	}
	if fault.KindOf(err) != fault.Internal {
		return false, nil
	}
	return writes, err
}

// MissingApprovals counts the approvals that the policy still asks for. Without [Tally.Current] it may find too few missing.
func MissingApprovals(rules *places.Policy, p *places.Place) int {
	missing := rules.Approvals
	for _, r := range p.Reviews {
		if p.Counts(r) {
			missing--
		}
	}
	return missing
}

// DescribeMissing says how many more approvals a Place needs.
func DescribeMissing(missing int) string {
	if missing == 1 {
		return "needs 1 more approval"
	}
	return fmt.Sprintf("needs %d more approvals", missing)
}

// ChangeRequests returns a refusal for each human's request for changes that keeps a Place from landing.
// Those of promoter are left out, since promoting ends them.
//
// A request on another Place counts too if p would land its commits. Otherwise it could be bypassed by
// stacking on that Place, or by pushing the same commits under another name. Its author's approval of p answers it.
func ChangeRequests(s *places.Store, p *places.Place, trunk object.ID, promoter string) (refusals []*fault.Error, err error) {
	for _, r := range p.Reviews {
		if r.Blocks() && r.Author != promoter {
			refusals = append(refusals, fault.New(fault.Conflict, "%s has requested changes to %s", r.Author, p.Name).
				Hint("it stands, through any revision, until %s approves or promotes the Place, or a maintainer runs `place dismiss {repo} %s %[1]s`", r.Author, p.Name))
		}
	}
	commits, err := s.Repo.History().Range(p.Head, trunk)
	if err != nil {
		return nil, err
	}
	sharing, err := s.Sharing(commits)
	if err != nil {
		return nil, err
	}
	for _, other := range sharing {
		if other.ID == p.ID || other.State == places.Promoted {
			continue
		}
		for _, r := range other.Reviews {
			approved := slices.ContainsFunc(p.Reviews, func(own places.Review) bool {
				return own.Author == r.Author && own.Human && own.Approves && !own.Lapsed
			})
			if r.Blocks() && r.Author != promoter && !approved && (slices.Contains(commits, r.Head) || slices.Contains(commits, other.Head)) {
				refusals = append(refusals, fault.New(fault.Conflict, "%s has requested changes to the %s Place %s, whose commits %s would land", r.Author, other.State, other.Name, p.Name).
					Hint("%s must approve or promote %s, or a maintainer run `place dismiss {repo} %s %[1]s`", r.Author, p.Name, other.ID))
			}
		}
	}
	return refusals, nil
}
