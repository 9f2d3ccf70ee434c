package places

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

// Comment is a remark as it was written. Comments are ordered by Time and ID, not by where they stand
// in a chain, so that those of two forges can be merged.
type Comment struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Text     string    `json:"text"`
	Revision int       `json:"revision"`
	ReplyTo  string    `json:"reply_to,omitempty"` // the first comment of its thread
	Position
}

// Position is a line of a revision, or a whole file. A reply and a comment on the whole Place have none.
type Position struct {
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	Old  bool   `json:"old,omitempty"` // in the base, not the head
}

// Resolution closes a thread, or opens it again. The latest by Time stands.
type Resolution struct {
	Thread   string    `json:"thread"`
	Resolved bool      `json:"resolved"`
	Time     time.Time `json:"time"`
}

// Remark is a comment as it stands now: its Position has followed its line, unless that is gone.
type Remark struct {
	Comment
	Kind       string // of the operation that brought it
	Author     refs.Actor
	Quote      string // the line
	Outdated   bool
	ResolvedBy string
}

// Comment adds a comment on a revision, named by number or head, or else on the latest.
// The comment keeps its ID and Time if it has them, and is not added twice.
func (b *Book) Comment(ctx context.Context, by identity.Principal, name, revision string, comment Comment) (Remark, error) {
	added := comment
	p, err := b.amend(ctx, by, name, func(p *Place) (op Operation, err error) {
		added = comment
		on := Revision{Number: p.Revision, Head: p.Head, Base: p.Base}
		if revision != "" {
			if on, err = b.revision(*p, revision); err != nil {
				return op, err
			}
		}
		if comment.ID != "" {
			if _, err := b.threadOf(*p, comment.ID); fault.KindOf(err) != fault.NotFound {
				return op, err
			}
		}
		if added.Revision = on.Number; comment.ReplyTo != "" {
			added.Position = Position{}
			added.ReplyTo, err = b.threadOf(*p, comment.ReplyTo)
		} else {
			added.Position, err = locate(ctx, b.repo, on, comment.Position)
		}
		return Operation{Kind: KindComment, Comment: &added}, cmp.Or(err, p.admit(&added))
	})
	if err != nil || (added.Path == "" && added.ReplyTo == "") {
		return Remark{Comment: added, Kind: KindComment, Author: by.Actor}, err
	}
	return b.remark(ctx, p, added.ID)
}

func (p *Place) admit(c *Comment) (err error) {
	if c.ID == "" {
		c.ID, c.Time = refs.NewID(), time.Now().UTC()
	}
	c.Text, err = chain.Comment(c.Text, p.Comments)
	p.Comments++
	return err
}

// Resolve closes the thread that a comment is in, or opens it again. It returns the thread's first comment.
func (b *Book) Resolve(ctx context.Context, by identity.Principal, name, comment string, resolved bool) (Remark, error) {
	var thread string
	p, err := b.amend(ctx, by, name, func(p *Place) (op Operation, err error) {
		thread, err = b.threadOf(*p, comment)
		return Operation{Kind: KindResolve, Resolution: &Resolution{thread, resolved, time.Now().UTC()}}, err
	})
	if err != nil {
		return Remark{}, err
	}
	return b.remark(ctx, p, thread)
}

func (b *Book) threadOf(p Place, comment string) (string, error) {
	for op, err := range b.operations(p) {
		if err != nil {
			return "", err
		}
		if c := op.Comment; c != nil && strings.EqualFold(c.ID, comment) {
			return cmp.Or(c.ReplyTo, c.ID), nil
		}
	}
	return "", fault.New(fault.NotFound, "%s has no comment with that ID", p.Name).Hint("`place show {repo} %s` lists them", p.Name)
}

func (b *Book) remark(ctx context.Context, p Place, id string) (Remark, error) {
	h, err := b.history(p)
	if err != nil {
		return Remark{}, err
	}
	at := slices.IndexFunc(h.remarks, func(r Remark) bool { return r.ID == id })
	thread := h.remarks[at].ReplyTo
	h.remarks = slices.DeleteFunc(h.remarks, func(r Remark) bool { return r.ID != id && r.ID != thread })
	remarks, err := h.threads(ctx, b.repo, p)
	if err != nil {
		return Remark{}, err
	}
	return remarks[slices.IndexFunc(remarks, func(r Remark) bool { return r.ID == id })], nil
}

// history is what one walk of a Place's chain gathers.
type history struct {
	revisions   []Revision // newest first
	remarks     []Remark
	resolutions map[string]Operation // the latest of each thread
	results     []Result             // of the latest checks, with their output
}

func (b *Book) history(p Place) (h history, err error) {
	h.resolutions = map[string]Operation{}
	for op, err := range b.operations(p) {
		if err != nil {
			return h, err
		}
		switch then := op.Place; {
		case op.Revises:
			h.revisions = append(h.revisions, Revision{then.Revision, then.Head, then.Base, op.Actor, op.Push, then.Updated})
		case op.Comment != nil:
			h.remarks = append(h.remarks, Remark{Comment: *op.Comment, Kind: op.Kind, Author: op.Actor})
		case op.Resolution != nil:
			if later := h.resolutions[op.Resolution.Thread].Resolution; later == nil || later.Time.Before(op.Resolution.Time) {
				h.resolutions[op.Resolution.Thread] = op
			}
		case op.Kind == KindCheck && h.results == nil:
			h.results = op.Checks
		}
	}
	slices.SortFunc(h.remarks, func(x, y Remark) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID)) })
	return h, nil
}

// threads brings each remark up to date, and gives replies the position and resolution of their thread.
func (h history) threads(ctx context.Context, repo *refs.Repo, p Place) ([]Remark, error) {
	follower, first := newFollower(repo), map[string]*Remark{}
	revisions := map[int]Revision{}
	for _, r := range h.revisions {
		revisions[r.Number] = r
	}
	for i := range h.remarks {
		r := &h.remarks[i]
		if op := h.resolutions[r.ID]; op.Resolution != nil && op.Resolution.Resolved {
			r.ResolvedBy = op.Actor.Name
		}
		if first[r.ID] = r; r.Path == "" {
			continue
		}
		if err := follower.follow(ctx, r, span{revisions[r.Revision].side(r.Old), revisions[p.Revision].side(r.Old)}); err != nil {
			return nil, err
		}
	}
	for i := range h.remarks {
		if r, thread := &h.remarks[i], first[h.remarks[i].ReplyTo]; thread != nil {
			r.Position, r.Quote, r.Outdated, r.ResolvedBy = thread.Position, thread.Quote, thread.Outdated, thread.ResolvedBy
		}
	}
	return h.remarks, nil
}
