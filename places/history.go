package places

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Revision is one head that a Place has had.
type Revision struct {
	Number     int
	Head, Base object.ID
	Actor      refs.Actor
	Push       string
	Time       time.Time
	Rebased    bool // the forge made it from the one before
}

// PostedComment is a comment with its author.
type PostedComment struct {
	Comment
	Kind   string // of the operation that brought it
	Author refs.Actor
}

// History is what one walk of a Place's chain gathers.
type History struct {
	Revisions   []Revision           // newest first
	Comments    []PostedComment      // oldest first
	Resolutions map[string]Operation // the latest for each thread
	Results     []Result             // of the latest checks, with their output
}

// Operations lists a Place's chain, newest first.
func (s *Store) Operations(p Place) iter.Seq2[Operation, error] {
	return func(yield func(Operation, error) bool) {
		for id := p.tip; !id.IsZero(); {
			op, err := ReadOperation(s.Repo, id)
			if !yield(op, s.Repo.NameDamage(RefPrefix+p.ID, err)) || err != nil {
				return
			}
			id = op.Previous
		}
	}
}

// History reads a Place's whole chain.
func (s *Store) History(p Place) (History, error) {
	h := History{Resolutions: map[string]Operation{}}
	for op, err := range s.Operations(p) {
		if err != nil {
			return h, err
		}
		switch then := op.Place; {
		case op.Revises:
			h.Revisions = append(h.Revisions, Revision{then.Revision, then.Head, then.Base, op.Actor, op.Push, then.Updated, op.Kind == KindUpdate})
		case op.Comment != nil:
			h.Comments = append(h.Comments, PostedComment{*op.Comment, op.Kind, op.Actor})
		case op.Resolution != nil:
			if later := h.Resolutions[op.Resolution.Thread].Resolution; later == nil || later.Time.Before(op.Resolution.Time) {
				h.Resolutions[op.Resolution.Thread] = op
			}
		case op.Kind == KindCheck && h.Results == nil:
			h.Results = op.Checks
		}
	}
	slices.SortFunc(h.Comments, func(x, y PostedComment) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID)) })
	return h, nil
}

// Revisions lists the heads that a Place has had, newest first.
func (s *Store) Revisions(p Place) ([]Revision, error) {
	h, err := s.History(p)
	return h.Revisions, err
}

// Revision finds one of a Place's revisions by its number or its head.
func (s *Store) Revision(p Place, name string) (Revision, error) {
	revisions, err := s.Revisions(p)
	if err != nil {
		return Revision{}, err
	}
	for _, r := range revisions {
		if name == strconv.Itoa(r.Number) || abbreviates(name, r.Head) {
			return r, nil
		}
	}
	return Revision{}, fault.New(fault.NotFound, "%s has no such revision", p.Name).
		Hint("give a number from 1 to %d, or the head of one; `place show {repo} %s` lists them", p.Revision, p.Name)
}
