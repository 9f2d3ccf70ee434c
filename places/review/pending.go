package review

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
)

// The limits of the comments that are published as one review, which must fit into one message to a peer.
const (
	MaxPending      = 100
	MaxPendingBytes = 256 << 10
)

// Prepare checks a comment as [AddComment] does, and returns it for its author to keep until [Publish] or [Submit].
func Prepare(ctx context.Context, s *places.Store, by identity.Principal, p places.Place, revision string, comment places.Comment) (places.Comment, error) {
	comment, err := position(ctx, s, p, revision, comment)
	if err != nil {
		return comment, err
	}
	if err := countComment(&p, &comment); err != nil {
		return comment, err
	}
	return comment, places.CheckSecrets(ctx, s, by, jailer.Text{What: "comment", Value: comment.Text})
}

// Publish adds prepared comments in one transaction. Those that the Place has already are left out.
func Publish(ctx context.Context, s *places.Store, by identity.Principal, name string, comments []places.Comment) (places.Place, error) {
	if len(comments) > MaxPending+1 { // a follower's request for changes arrives as one more
		return places.Place{}, fault.New(fault.Limit, "a review can have up to %d comments", MaxPending).Hint("send it in parts")
	}
	return s.AmendAll(ctx, by, name, func(p *places.Place) ([]places.Operation, error) {
		p.NoteReviewBy(by.Actor)
		return reviewComments(s, p, by, comments)
	})
}

// Unpublished returns those of the comments that the Place lacks. A crash can leave one both published and pending.
func Unpublished(s *places.Store, p places.Place, comments []places.Comment) ([]places.Comment, error) {
	if len(comments) == 0 {
		return nil, nil
	}
	h, err := s.History(p)
	return slices.DeleteFunc(slices.Clone(comments), func(c places.Comment) bool {
		return slices.ContainsFunc(h.Comments, func(posted places.PostedComment) bool { return posted.ID == c.ID })
	}), err
}

func reviewComments(s *places.Store, p *places.Place, by identity.Principal, comments []places.Comment) (ops []places.Operation, err error) {
	if comments, err = Unpublished(s, *p, comments); err != nil {
		return nil, err
	}
	for i := range comments {
		c := &comments[i]
		if err := countComment(p, c); err != nil {
			return nil, err
		}
		if err := noteQuestions(s, p, by.Actor, c); err != nil {
			return nil, err
		}
		ops = append(ops, places.Operation{Kind: places.KindComment, Comment: c, InReview: true})
	}
	return ops, nil
}
