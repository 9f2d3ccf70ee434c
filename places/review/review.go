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

	Comments []places.Comment // from [Prepare], to publish with it
}

// Submitted is a review as it was recorded.
type Submitted struct {
	Place   places.Place
	Review  places.Review
	Comment places.Comment // holds the review's text, if it has any
}

// Submit replaces the caller's review of a Place.
func Submit(ctx context.Context, s *places.Store, by identity.Principal, name string, verdict Verdict) (out Submitted, err error) {
	out.Place, err = s.AmendAll(ctx, by, name, func(p *places.Place) ([]places.Operation, error) {
		if err := p.CheckOpen(verdict.Head); err != nil {
			return nil, err
		}
		out.Comment = places.Comment{ID: by.Once, Time: time.Now().UTC(), Text: verdict.Text, Revision: p.Revision}
		if repeated, err := hasComment(s, *p, by.Once); repeated || err != nil {
			return nil, err
		}
		if out.Review, err = replaceReview(s, p, by, verdict.Approves); err != nil {
			return nil, err
		}
		ops, err := reviewComments(s, p, by, verdict.Comments)
		if err != nil {
			return nil, err
		}
		op := places.Operation{Kind: places.KindRequestChanges, InReview: len(ops) > 0}
		if verdict.Approves {
			op.Kind = places.KindApprove
		}
		if verdict.Approves && strings.TrimSpace(verdict.Text) == "" {
			out.Comment = places.Comment{}
			return append(ops, op), nil
		}
		op.Comment = &out.Comment
		if err := countComment(p, op.Comment); err != nil {
			return nil, err
		}
		return append(ops, op), noteQuestions(s, p, by.Actor, op.Comment)
	})
	return out, err
}

func replaceReview(s *places.Store, p *places.Place, by identity.Principal, approves bool) (r places.Review, err error) {
	r = places.Review{Author: by.Name, Human: by.Human(), Approves: approves, Revision: p.Revision, Head: p.Head, Time: time.Now().UTC()}
	if r.Base, err = p.BaseOn(s.Repo.History(), p.BranchTip(s.Repo.Snapshot())); err != nil {
		return r, err
	}
	// A run acts in its starter's name, but must not undo what they said in person.
	p.DropReviews(func(old places.Review) bool { return old.Author == by.Name && old.Human == by.Human() })
	p.Reviews = append(p.Reviews, r)
	p.NoteReviewBy(by.Actor)
	p.DropQuestions(func(q places.Question) bool { return q.For == by.Name && (approves || !q.OnLine) })
	if r.Blocks() && p.Queued != nil && p.Queued.By.Name == by.Name {
		p.LeaveQueue(by.Name + " requested changes") // or their earlier promotion would overrule them
	}
	return r, nil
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
