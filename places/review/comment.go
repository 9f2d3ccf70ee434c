package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
)

// CommentView is a comment as it is shown now. Its Position has followed its line, unless that line is gone.
type CommentView struct {
	places.PostedComment
	Quote      string // the line
	Outdated   bool
	ResolvedBy string
}

// AddComment comments on a revision, named by number or head, or else on the latest.
// The comment keeps its ID and Time if it has them, and is not added twice.
func AddComment(ctx context.Context, s *places.Store, by identity.Principal, name, revision string, comment places.Comment) (CommentView, error) {
	added := comment
	p, err := s.Amend(ctx, by, name, func(p *places.Place) (op places.Operation, err error) {
		if repeated, err := hasComment(s, *p, comment.ID); repeated || err != nil {
			return op, err
		}
		if added, err = position(ctx, s, *p, revision, comment); err != nil {
			return op, err
		}
		if err := countComment(p, &added); err != nil {
			return op, err
		}
		if by.Agent && by.Run != "" { // whose comments are all the review that it gives
			p.NoteReviewBy(by.Actor)
		}
		return places.Operation{Kind: places.KindComment, Comment: &added}, noteQuestions(s, p, by.Actor, &added)
	})
	if err != nil || (added.Path == "" && added.ReplyTo == "") {
		return CommentView{PostedComment: places.PostedComment{Comment: added, Kind: places.KindComment, Author: by.Actor}}, err
	}
	return view(ctx, s, p, added.ID)
}

// position checks the line or the thread that a comment is on, and gives it its revision.
func position(ctx context.Context, s *places.Store, p places.Place, revision string, c places.Comment) (_ places.Comment, err error) {
	on := places.Revision{Number: p.Revision, Head: p.Head, Base: p.Base}
	if revision != "" {
		if on, err = s.Revision(p, revision); err != nil {
			return c, err
		}
	}
	c.Revision = on.Number
	if c.ReplyTo != "" {
		c.Position = places.Position{}
		c.ReplyTo, err = threadOf(s, p, c.ReplyTo)
	} else {
		c.Position, err = locate(ctx, s.Repo, on, c.Position)
	}
	return c, err
}

// countComment validates a new comment, gives it an ID if it has none, and counts it against the Place's limit.
func countComment(p *places.Place, c *places.Comment) (err error) {
	if c.ID == "" {
		c.ID, c.Time = refs.NewID(), time.Now().UTC()
	}
	c.Text, err = chain.Comment(c.Text, p.Comments)
	p.Comments++
	return err
}

// Resolve closes the thread that a comment is in, or opens it again. It returns the thread's first comment.
func Resolve(ctx context.Context, s *places.Store, by identity.Principal, name, comment string, resolved bool) (CommentView, error) {
	var thread string
	p, err := s.Amend(ctx, by, name, func(p *places.Place) (op places.Operation, err error) {
		thread, err = threadOf(s, *p, comment)
		p.DropQuestions(func(q places.Question) bool { return resolved && q.Thread == thread })
		return places.Operation{Kind: places.KindResolve, Resolution: &places.Resolution{Thread: thread, Resolved: resolved, Time: time.Now().UTC()}}, err
	})
	if err != nil {
		return CommentView{}, err
	}
	return view(ctx, s, p, thread)
}

func hasComment(s *places.Store, p places.Place, id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	_, err := threadOf(s, p, id)
	if fault.KindOf(err) == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

func threadOf(s *places.Store, p places.Place, comment string) (string, error) {
	for op, err := range s.Operations(p) {
		if err != nil {
			return "", err
		}
		if c := op.Comment; c != nil && strings.EqualFold(c.ID, comment) {
			return cmp.Or(c.ReplyTo, c.ID), nil
		}
	}
	return "", fault.New(fault.NotFound, "%s has no comment with that ID", p.Name).Hint("`place show {repo} %s` lists them", p.Name)
}

// view returns one comment, and tracks no line but that of its thread.
func view(ctx context.Context, s *places.Store, p places.Place, id string) (CommentView, error) {
	h, err := s.History(p)
	if err != nil {
		return CommentView{}, err
	}
	isWanted := func(c places.PostedComment) bool { return c.ID == id }
	thread := h.Comments[slices.IndexFunc(h.Comments, isWanted)].ReplyTo
	h.Comments = slices.DeleteFunc(h.Comments, func(c places.PostedComment) bool { return c.ID != id && c.ID != thread })
	views, err := Comments(ctx, s, p, h)
	if err != nil {
		return CommentView{}, err
	}
	return views[slices.IndexFunc(h.Comments, isWanted)], nil
}

// Comments brings the comments in a Place's history up to date. Replies get the position and resolution of their thread.
func Comments(ctx context.Context, s *places.Store, p places.Place, h places.History) ([]CommentView, error) {
	lines := newTracker(s.Repo)
	revisions := map[int]places.Revision{}
	for _, r := range h.Revisions {
		revisions[r.Number] = r
	}
	views, byID := make([]CommentView, len(h.Comments)), map[string]*CommentView{}
	for i, posted := range h.Comments {
		c := &views[i]
		c.PostedComment, byID[posted.ID] = posted, c
		if op := h.Resolutions[c.ID]; op.Resolution != nil && op.Resolution.Resolved {
			c.ResolvedBy = op.Actor.Name
		}
		if c.Path == "" {
			continue
		}
		if err := lines.track(ctx, c, change.Between(side(revisions[c.Revision], c.Old), side(revisions[p.Revision], c.Old))); err != nil {
			return nil, err
		}
	}
	for i := range views {
		if c, thread := &views[i], byID[views[i].ReplyTo]; thread != nil {
			c.Position, c.Quote, c.Outdated, c.ResolvedBy = thread.Position, thread.Quote, thread.Outdated, thread.ResolvedBy
		}
	}
	return views, nil
}
