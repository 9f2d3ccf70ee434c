package places

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Review is a reviewer's latest word on a Place.
type Review struct {
	Author   string    `json:"author"`
	Human    bool      `json:"human,omitempty"`
	Approves bool      `json:"approves,omitempty"` // or else asks for changes
	Revision int       `json:"revision"`
	Head     object.ID `json:"head"`
	Time     time.Time `json:"time"`
	// Lapsed says that the change has differed since. That ends an approval, and answers a request.
	Lapsed bool `json:"lapsed,omitempty"`
}

// Blocks reports whether the review keeps its Place from landing.
func (r Review) Blocks() bool { return r.Human && !r.Approves && !r.Lapsed }

// Counts reports whether a review is one of the approvals that the policy asks for.
// An owner's counts only where runs wrote everything.
func (p *Place) Counts(r Review) bool {
	return r.Approves && r.Human && !r.Lapsed && (r.Author != p.Owner || !p.ByHand)
}

// Verdict is what a reviewer sends.
type Verdict struct {
	Approves bool
	Text     string // optional for an approval
	Head     string // if set, the commit that they saw
}

// Review replaces the caller's review of a Place. It also returns the comment that holds its text, if any.
func (b *Book) Review(ctx context.Context, by Caller, name string, verdict Verdict) (p Place, review Review, said Comment, err error) {
	p, err = b.amend(ctx, by, name, func(p *Place) (op Operation, err error) {
		if err := cmp.Or(mustBeOpen(*p), checkHead(*p, verdict.Head)); err != nil {
			return op, err
		}
		if op.Kind = KindRequestChanges; verdict.Approves {
			op.Kind = KindApprove
		}
		review = Review{Author: by.Name, Human: by.Human(), Approves: verdict.Approves, Revision: p.Revision, Head: p.Head, Time: time.Now().UTC()}
		// A run acts in its starter's name, but must not undo what they said in person.
		p.Reviews = append(p.reviewsWithout(func(r Review) bool { return r.Author == by.Name && r.Human == by.Human() }), review)
		if !verdict.Approves || strings.TrimSpace(verdict.Text) != "" {
			said = Comment{Text: verdict.Text, Revision: p.Revision}
			op.Comment, err = &said, p.admit(&said)
		}
		return op, err
	})
	return p, review, said, err
}

// Dismiss sets a request for changes aside, for when its author is not there to withdraw it.
func (b *Book) Dismiss(ctx context.Context, maintainer Caller, name, reviewer string) (Place, error) {
	return b.amend(ctx, maintainer, name, func(p *Place) (Operation, error) {
		op := Operation{Kind: KindDismiss}
		p.Reviews = p.reviewsWithout(func(r Review) bool {
			if r.Approves || !strings.EqualFold(r.Author, reviewer) {
				return false
			}
			op.Dismissed = r.Author
			return true
		})
		if op.Dismissed == "" {
			return op, fault.New(fault.NotFound, "%s has no request for changes by that reviewer", p.Name).Hint("`place show REPO %s` lists them", p.Name)
		}
		return op, mustBeOpen(*p)
	})
}

func (p *Place) reviewsWithout(drop func(Review) bool) []Review {
	return slices.DeleteFunc(slices.Clone(p.Reviews), drop)
}

// carryReviews lets reviews lapse unless a new revision makes the same change as the one before.
func (p *Place) carryReviews(ctx context.Context, objects *refs.Quarantine, before span) error {
	if !slices.ContainsFunc(p.Reviews, func(r Review) bool { return !r.Lapsed }) {
		return nil
	}
	if same, err := sameChange(ctx, objects, before, span{p.Base, p.Head}); same || err != nil {
		return err
	}
	p.Reviews = slices.Clone(p.Reviews)
	for i := range p.Reviews {
		p.Reviews[i].Lapsed = true
	}
	return nil
}

// sameChange reports whether after takes each file from the same content to the same content as before,
// or is just what merging a later trunk into before gives.
func sameChange(ctx context.Context, objects *refs.Quarantine, before, after span) (bool, error) {
	was, err := before.changes(ctx, objects)
	is, isErr := after.changes(ctx, objects)
	if err = cmp.Or(err, isErr); err != nil {
		return false, err
	}
	if slices.EqualFunc(was, is, func(x, y object.Change) bool { return x.Path == y.Path && x.From[0] == y.From[0] && x.To == y.To }) {
		return true, nil
	}
	if before.from == after.from || after.from.IsZero() || before.from.IsZero() {
		return false, nil
	}
	if later, err := objects.History().Reaches(after.from, before.from); !later {
		return false, err
	}
	merged, _, err := objects.Merge(ctx, after.from, before.to)
	tree, treeErr := object.TreeOf(objects, after.to)
	return merged == tree, cmp.Or(err, treeErr)
}
