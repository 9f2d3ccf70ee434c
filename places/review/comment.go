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
	Suggestion *SuggestionView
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
	h, err := s.History(p)
	if err != nil {
		return "", err
	}
	c, err := findComment(p, h, comment)
	return cmp.Or(c.ReplyTo, c.ID), err
}

func findComment(p places.Place, h places.History, id string) (places.PostedComment, error) {
	for i := range slices.Backward(h.Comments) {
		if strings.EqualFold(h.Comments[i].ID, id) {
			return h.Comments[i], nil
		}
	}
	return places.PostedComment{}, fault.New(fault.NotFound, "%s has no comment with that ID", p.Name).Hint("`place show {repo} %s` lists them", p.Name)
}

// view returns one comment, and tracks no line but that of its thread.
func view(ctx context.Context, s *places.Store, p places.Place, id string) (CommentView, error) {
	h, err := s.History(p)
	if err != nil {
		return CommentView{}, err
	}
	c, err := findComment(p, h, id)
	if err != nil {
		return CommentView{}, err
	}
	wanted := []places.PostedComment{c}
	if first, err := findComment(p, h, c.ReplyTo); err == nil {
		wanted = append(wanted, first)
	}
	h.Comments = wanted
	views, err := Comments(ctx, s, p, h)
	if err != nil {
		return CommentView{}, err
	}
	return views[0], nil
}

// Comments brings the comments in a Place's history up to date. Replies get the position and resolution of their thread.
func Comments(ctx context.Context, s *places.Store, p places.Place, h places.History) ([]CommentView, error) {
	lines := newTracker(s.Repo)
	revisions := map[int]places.Revision{}
	for _, r := range h.Revisions {
		revisions[r.Number] = r
	}
	views, byID := make([]CommentView, len(h.Comments)), make(map[string]int, len(h.Comments))
	across := func(c *places.PostedComment) change.Span {
		return change.Between(side(revisions[c.Revision], c.Old), side(revisions[p.Revision], c.Old))
	}
	for i := range h.Comments {
		c := &views[i]
		c.PostedComment = h.Comments[i]
		byID[c.ID] = i
		if state := h.Resolutions[c.ID]; state.Resolved {
			c.ResolvedBy = state.By
		}
		if c.Path == "" {
			continue
		}
		if err := lines.track(ctx, c, across(&c.PostedComment)); err != nil {
			return nil, err
		}
	}
	for i := range views {
		c := &views[i]
		first, known := byID[cmp.Or(c.ReplyTo, c.ID)]
		if !known {
			continue
		}
		thread, written := &views[first], &h.Comments[first]
		c.Position, c.Quote, c.Outdated, c.ResolvedBy = thread.Position, thread.Quote, thread.Outdated, thread.ResolvedBy
		if suggestion, found := ParseSuggestion(c.Text); found && written.Line > 0 && !written.Old {
			c.Suggestion = lines.files[trackedFile{across(written), written.Path}].fit(suggestion, written.Line, thread)
			c.Suggestion.AppliedIn = h.Applied[c.ID]
		}
	}
	return views, nil
}
