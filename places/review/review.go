// Package review keeps the comments and reviews of Places, and decides whether the reviews let a Place land.
package review

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
)

// Verdict is what a reviewer sends.
type Verdict struct {
	Approves bool
	Text     string // optional for an approval
	Head     string // if set, the commit that they saw
}

// Submitted is a review as it was recorded.
type Submitted struct {
	Place   places.Place
	Review  places.Review
	Comment places.Comment // holds the review's text, if it has any
}

// Submit replaces the caller's review of a Place.
func Submit(ctx context.Context, s *places.Store, by identity.Principal, name string, verdict Verdict) (out Submitted, err error) {
	out.Place, err = s.Amend(ctx, by, name, func(p *places.Place) (op places.Operation, err error) {
		if err := p.CheckOpen(verdict.Head); err != nil {
			return op, err
		}
		out.Comment = places.Comment{ID: by.Once, Time: time.Now().UTC(), Text: verdict.Text, Revision: p.Revision}
		if repeated, err := hasComment(s, *p, by.Once); repeated || err != nil {
			return op, err
		}
		out.Review = places.Review{Author: by.Name, Human: by.Human(), Approves: verdict.Approves, Revision: p.Revision, Head: p.Head, Time: time.Now().UTC()}
		if out.Review.Base, err = s.Repo.History().MergeBase(p.Head, s.Repo.Snapshot().TrunkTip()); err != nil {
			return op, err
		}
		// A run acts in its starter's name, but must not undo what they said in person.
		p.DropReviews(func(r places.Review) bool { return r.Author == by.Name && r.Human == by.Human() })
		p.Reviews = append(p.Reviews, out.Review)
		if out.Review.Blocks() && p.Queued != nil && p.Queued.By.Name == by.Name {
			p.LeaveQueue(by.Name + " requested changes") // or their earlier promotion would overrule them
		}
		op.Kind = places.KindRequestChanges
		if verdict.Approves {
			op.Kind = places.KindApprove
		}
		if verdict.Approves && strings.TrimSpace(verdict.Text) == "" {
			out.Comment = places.Comment{}
			return op, nil
		}
		op.Comment = &out.Comment
		return op, countComment(p, op.Comment)
	})
	return out, err
}

// Dismiss sets a request for changes aside, for when its author is not there to withdraw it.
func Dismiss(ctx context.Context, s *places.Store, maintainer identity.Principal, name, reviewer string) (places.Place, error) {
	return s.Amend(ctx, maintainer, name, func(p *places.Place) (places.Operation, error) {
		op := places.Operation{Kind: places.KindDismiss}
		p.DropReviews(func(r places.Review) bool {
			if r.Approves || !strings.EqualFold(r.Author, reviewer) {
				return false
			}
			op.Dismissed = r.Author
			if r.Human {
				p.Stop(r.Head)
			}
			return true
		})
		if op.Dismissed == "" {
			return op, fault.New(fault.NotFound, "%s has no request for changes by that reviewer", p.Name).Hint("`place show {repo} %s` lists them", p.Name)
		}
		if p.State == places.Discarded { // its requests still block a Place that has its commits
			return op, nil
		}
		return op, p.CheckOpen("")
	})
}
