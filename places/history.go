package places

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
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

// ThreadState is a resolution, and who made it.
type ThreadState struct {
	Resolution
	By string
}

// History is what one walk of a Place's chain gathers. Its maps, Comments and Timeline are shared, and must not be changed.
type History struct {
	Revisions   []Revision             // newest first
	Comments    []PostedComment        // oldest first
	Resolutions map[string]ThreadState // the latest for each thread
	Results     []Result               // of the latest checks, with their output
	Applied     map[string]int         // the revision that each suggestion became, by its comment
	Timeline    []Moment               // oldest first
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

// History reads a Place's chain, as far as it has not been read before.
func (s *Store) History(p Place) (History, error) {
	cache := s.histories.at(s.Repo.Snapshot())
	known, _ := cache.Peek(p.ID)
	var newer []Operation
	extends := known.last.tip == p.tip
	if !extends {
		for op, err := range s.Operations(p) {
			if err != nil {
				return History{}, err
			}
			newer = append(newer, op)
			if extends = op.Previous == known.last.tip; extends {
				break
			}
		}
		if !extends { // the chain was rewritten, or p is older than what is known
			known = readHistory{}
		}
		known = known.with(newer)
		cache.Put(p.ID, known)
	}
	h := known.History
	h.Revisions, h.Results = slices.Clone(h.Revisions), slices.Clone(h.Results)
	return h, nil
}

// readHistory is a History, and the state of the Place that it leads up to.
type readHistory struct {
	History
	last Place
	size int // roughly, in bytes
}

// with returns the history after more operations, which are given newest first. Whoever has the old one sees no change.
func (h readHistory) with(newer []Operation) readHistory {
	const bytesPerOperation = 500
	resolutions, applied := map[string]ThreadState{}, map[string]int{}
	maps.Copy(resolutions, h.Resolutions)
	maps.Copy(applied, h.Applied)
	h.Resolutions, h.Applied = resolutions, applied
	h.Revisions, h.Comments, h.Timeline = slices.Clone(h.Revisions), slices.Clip(h.Comments), slices.Clip(h.Timeline)
	slices.Reverse(h.Revisions)
	for _, op := range slices.Backward(newer) {
		switch then := op.Place; {
		case op.Revises:
			h.Revisions = append(h.Revisions, Revision{then.Revision, then.Head, then.Base, op.Actor, op.Push, then.Updated, op.Kind == KindUpdate})
		case op.Comment != nil:
			comment := PostedComment{*op.Comment, op.Kind, op.Actor}
			at, _ := slices.BinarySearchFunc(h.Comments, comment, func(x, y PostedComment) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.ID, y.ID)) })
			h.Comments, h.size = slices.Insert(h.Comments, at, comment), h.size+len(comment.Text)
		case op.Kind == KindCheck && op.Checks != nil:
			h.Results = op.Checks
		}
		if r := op.Resolution; r != nil && !r.Time.Before(h.Resolutions[r.Thread].Time) {
			h.Resolutions[r.Thread] = ThreadState{*r, op.Actor.Name}
		}
		if op.Suggestion != "" {
			h.Applied[op.Suggestion] = op.Place.Revision
		}
		h.Timeline, h.last, h.size = append(h.Timeline, momentsOf(&op, &h.last)...), op.Place, h.size+bytesPerOperation
	}
	slices.Reverse(h.Revisions)
	return h
}

// histories keeps the latest that was read of each Place, so that a request costs little more for the comments before it.
type histories struct {
	mu     sync.Mutex
	readAt *refs.Snapshot
	cache  *memo.Cache[string, readHistory]
}

// at starts afresh when the repository has changed its home, since its records then read with other names.
func (all *histories) at(now *refs.Snapshot) *memo.Cache[string, readHistory] {
	const maxBytes = 16 << 20
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.readAt == nil || !all.readAt.ReadsAlike(now) {
		all.cache = memo.New[string](maxBytes, func(h readHistory) int {
			for _, r := range h.Results {
				h.size += len(r.Output)
			}
			return h.size
		})
	}
	all.readAt = now
	return all.cache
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
