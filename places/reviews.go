package places

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Review is a reviewer's latest verdict on a Place.
type Review struct {
	Author   string    `json:"author"`
	Human    bool      `json:"human,omitempty"`
	Approves bool      `json:"approves,omitempty"` // or else asks for changes
	Revision int       `json:"revision"`
	Head     object.ID `json:"head"`
	Base     object.ID `json:"base,omitzero"` // from which the Place's head makes the change that was reviewed
	Time     time.Time `json:"time"`
	// Lapsed says that the change is no longer the one reviewed. That ends an approval. A request for changes still blocks.
	Lapsed bool `json:"lapsed,omitempty"`
	// Ignored says why an approval does not count now, in words that follow its author's name. It is worked out, and never stored.
	Ignored string `json:"-"`
}

// Blocks reports whether the review keeps its Place from landing: it is a human's request for changes.
// No revision ends that, since only a person can tell whether it does what was asked.
func (r Review) Blocks() bool { return r.Human && !r.Approves }

// Counts reports whether a review is one of the approvals that the policy asks for.
// A contributor's counts only where runs wrote everything.
func (p *Place) Counts(r Review) bool {
	return r.Approves && r.Human && !r.Lapsed && r.Ignored == "" && (!p.ByHand || !slices.Contains(p.Contributors(), r.Author))
}

// Comment is a comment as it was written. Comments are ordered by Time and ID, not by their order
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

// Resolution closes a thread, or opens it again. The latest by Time counts.
type Resolution struct {
	Thread   string    `json:"thread"`
	Resolved bool      `json:"resolved"`
	Time     time.Time `json:"time"`
}

// DropReviews removes the reviews that drop accepts.
func (p *Place) DropReviews(drop func(Review) bool) {
	p.Reviews = slices.DeleteFunc(slices.Clone(p.Reviews), drop)
}

// HasObjection reports whether a human has stopped the Place or requested changes to it.
func (p *Place) HasObjection() bool {
	return p.Stopped || slices.ContainsFunc(p.Reviews, Review.Blocks)
}

// objectedHeads includes earlier heads, since a force-push can leave the commits that were objected to behind.
func (p *Place) objectedHeads() (heads []object.ID) {
	if p.HasObjection() {
		heads = append(heads, p.Head)
	}
	for _, r := range p.Reviews {
		if r.Blocks() && r.Head != p.Head {
			heads = append(heads, r.Head)
		}
	}
	return append(heads, p.StoppedAt...)
}

// Stop keeps the Place from landing unattended, and likewise the commits of a head wherever they are pushed again.
func (p *Place) Stop(head object.ID) {
	p.Stopped = true
	if !slices.Contains(p.StoppedAt, head) {
		p.StoppedAt = append(slices.Clip(p.StoppedAt), head)
	}
}

// comparison reports whether a later change is the same as an earlier one.
type comparison func(earlier change.Span, ctx context.Context, objects *refs.Quarantine, later change.Span, tip object.ID) (bool, error)

// carryReviews lets each review lapse unless the Place, whose head was before, still makes the change that it was about.
func (p *Place) carryReviews(ctx context.Context, objects *refs.Quarantine, before, tip object.ID, sameAs comparison) error {
	p.Reviews = slices.Clone(p.Reviews)
	same := map[object.ID]bool{}
	for i, r := range p.Reviews {
		if r.Lapsed || (!r.Approves && before == p.Head) { // only a revision answers a request
			continue
		}
		if _, known := same[r.Base]; !known {
			var err error
			if same[r.Base], err = sameAs(change.Between(r.Base, before), ctx, objects, change.Between(p.Base, p.Head), tip); err != nil {
				return err
			}
		}
		p.Reviews[i].Base, p.Reviews[i].Lapsed = p.Base, !same[r.Base]
	}
	return nil
}

// UpdateBase recomputes the base of an open Place, and lets reviews lapse accordingly. Its change can differ with no push,
// when its branch gets some of its commits through another Place.
func (p *Place) UpdateBase(ctx context.Context, objects *refs.Quarantine, tip object.ID) (err error) {
	if p.Base, err = p.BaseOn(objects.History(), tip); err != nil {
		return err
	}
	return p.carryReviews(ctx, objects, p.Head, tip, change.Span.SameAs)
}
