package places

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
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
	Base     object.ID `json:"base,omitzero"` // from which the Place's head makes the change that was reviewed
	Time     time.Time `json:"time"`
	// Lapsed says that the change has differed since. That ends an approval. A request stands, and is due for another look.
	Lapsed bool `json:"lapsed,omitempty"`
}

// Blocks reports whether the review keeps its Place from landing: it is a human's request for changes.
// No revision ends that, since only a person can tell whether it does what was asked.
func (r Review) Blocks() bool { return r.Human && !r.Approves }

// Counts reports whether a review is one of the approvals that the policy asks for.
// An owner's counts only where runs wrote everything.
func (p *Place) Counts(r Review) bool {
	return r.Approves && r.Human && !r.Lapsed && (r.Author != p.Owner || !p.ByHand)
}

// stillWrites reports whether an actor could push a Place of their own by that name.
func (b *Book) stillWrites(ctx context.Context, actor string, p Place) (writes bool, err error) {
	caller, err := b.directory.Active(ctx, refs.Actor{Name: actor})
	if err == nil {
		writes, err = caller.MayRevise(ctx, p.Name, actor)
	}
	if err != nil && fault.KindOf(err) != fault.Internal {
		return false, nil
	}
	return writes, err
}

// standingReviews has the approvals of those who are no longer writers as lapsed. That is not stored, since they may be again.
func (b *Book) standingReviews(ctx context.Context, p Place) ([]Review, error) {
	reviews := slices.Clone(p.Reviews)
	for i, r := range reviews {
		if p.Counts(r) {
			writes, err := b.stillWrites(ctx, r.Author, p)
			if reviews[i].Lapsed = !writes; err != nil {
				return nil, err
			}
		}
	}
	return reviews, nil
}

// Verdict is what a reviewer sends.
type Verdict struct {
	Approves bool
	Text     string // optional for an approval
	Head     string // if set, the commit that they saw
}

// Review replaces the caller's review of a Place. It also returns the comment that holds its text, if any.
func (b *Book) Review(ctx context.Context, by identity.Principal, name string, verdict Verdict) (p Place, review Review, said Comment, err error) {
	p, err = b.amend(ctx, by, name, func(p *Place) (op Operation, err error) {
		if err := cmp.Or(mustBeOpen(*p), checkHead(*p, verdict.Head)); err != nil {
			return op, err
		}
		if said = (Comment{ID: by.Once, Time: time.Now().UTC(), Text: verdict.Text, Revision: p.Revision}); by.Once != "" {
			if _, err := b.threadOf(*p, by.Once); fault.KindOf(err) != fault.NotFound {
				return op, err
			}
		}
		if op.Kind = KindRequestChanges; verdict.Approves {
			op.Kind = KindApprove
		}
		review = Review{Author: by.Name, Human: by.Human(), Approves: verdict.Approves, Revision: p.Revision, Head: p.Head, Time: time.Now().UTC()}
		if review.Base, err = b.repo.History().MergeBase(p.Head, b.repo.Snapshot().TrunkTip()); err != nil {
			return op, err
		}
		// A run acts in its starter's name, but must not undo what they said in person.
		p.Reviews = append(p.reviewsWithout(func(r Review) bool { return r.Author == by.Name && r.Human == by.Human() }), review)
		if review.Blocks() && p.Queued != nil && p.Queued.By.Name == by.Name {
			p.leaveQueue(by.Name + " requested changes") // or their earlier promotion would overrule them
		}
		if !verdict.Approves || strings.TrimSpace(verdict.Text) != "" {
			op.Comment, err = &said, p.admit(&said)
		} else {
			said = Comment{}
		}
		return op, err
	})
	return p, review, said, err
}

// Dismiss sets a request for changes aside, for when its author is not there to withdraw it.
func (b *Book) Dismiss(ctx context.Context, maintainer identity.Principal, name, reviewer string) (Place, error) {
	return b.amend(ctx, maintainer, name, func(p *Place) (Operation, error) {
		op := Operation{Kind: KindDismiss}
		p.Reviews = p.reviewsWithout(func(r Review) bool {
			if r.Approves || !strings.EqualFold(r.Author, reviewer) {
				return false
			}
			op.Dismissed = r.Author
			if r.Human {
				p.stop(r.Head)
			}
			return true
		})
		if op.Dismissed == "" {
			return op, fault.New(fault.NotFound, "%s has no request for changes by that reviewer", p.Name).Hint("`place show {repo} %s` lists them", p.Name)
		}
		if p.State == Discarded { // its requests still block a Place that has its commits
			return op, nil
		}
		return op, mustBeOpen(*p)
	})
}

func (p *Place) reviewsWithout(drop func(Review) bool) []Review {
	return slices.DeleteFunc(slices.Clone(p.Reviews), drop)
}

// carryReviews lets each review lapse unless the Place, whose head was before, still makes the change that it was about.
func (p *Place) carryReviews(ctx context.Context, objects *refs.Quarantine, before, trunk object.ID) error {
	p.Reviews = slices.Clone(p.Reviews)
	same := map[object.ID]bool{}
	for i, r := range p.Reviews {
		if r.Lapsed || (!r.Approves && before == p.Head) { // only a revision answers a request
			continue
		}
		if _, known := same[r.Base]; !known {
			var err error
			if same[r.Base], err = sameChange(ctx, objects, span{r.Base, before}, span{p.Base, p.Head}, trunk); err != nil {
				return err
			}
		}
		p.Reviews[i].Base, p.Reviews[i].Lapsed = p.Base, !same[r.Base]
	}
	return nil
}

// catchUp gives an open Place the base that it has now. Its change can differ with no push,
// when the trunk gets some of its commits through another Place.
func (p *Place) catchUp(ctx context.Context, objects *refs.Quarantine, trunk object.ID) (err error) {
	if p.Base, err = objects.History().MergeBase(p.Head, trunk); err != nil {
		return err
	}
	return p.carryReviews(ctx, objects, p.Head, trunk)
}

// sameChange reports whether after takes each file from the same content to the same content as before,
// or is just what merging a later trunk into before gives.
func sameChange(ctx context.Context, objects *refs.Quarantine, before, after span, trunk object.ID) (bool, error) {
	if before == after {
		return true, nil
	}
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
	merged, _, err := before.onto(ctx, objects, after.from, trunk)
	tree, treeErr := object.TreeOf(objects, after.to)
	return merged == tree, cmp.Or(err, treeErr)
}
