package report

import (
	"context"
	"fmt"
	"io"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Diff writes a Place's change as a patch. If since names a revision, by number or by head, the patch
// starts from there, and leaves out what the Place has taken from its target in between.
func Diff(ctx context.Context, s *places.Store, w io.Writer, p places.Place, since string) error {
	objects := s.Repo.NewQuarantine()
	defer objects.Close()
	from, err := DiffBase(ctx, s, objects, p, since)
	if err != nil {
		return err
	}
	return objects.Patch(ctx, w, from, p.Head, refs.PatchToApply)
}

// DiffBase returns the tree that [Diff] starts from, which may exist only in objects.
func DiffBase(ctx context.Context, s *places.Store, objects *refs.Quarantine, p places.Place, since string) (tree object.ID, err error) {
	if since == "" {
		if p.State == places.Open {
			if p.Base, err = p.BaseOn(objects.History(), p.BranchTip(s.Repo.Snapshot())); err != nil {
				return tree, err
			}
		}
		return object.TreeOf(objects, p.Base)
	}
	earlier, err := s.Revision(p, since)
	if err != nil {
		return tree, err
	}
	if earlier.Base != p.Base && !p.Base.IsZero() {
		if tree, conflicts, err := change.Between(earlier.Base, earlier.Head).Pick(ctx, objects, p.Base, p.BranchTip(s.Repo.Snapshot())); len(conflicts) == 0 {
			return tree, err
		}
	}
	return object.TreeOf(objects, earlier.Head)
}

// HeldDiff writes what each ref of a held push would change against its target.
func HeldDiff(ctx context.Context, s *places.Store, w io.Writer, id string) error {
	return s.Jailer.Pushes.Inspect(ctx, id, func(held jailer.Record, objects *refs.Quarantine) error {
		for _, u := range held.Updates {
			if len(held.Updates) > 1 {
				fmt.Fprintf(w, "# %s\n", u.Ref)
			}
			whole, ok, err := heldChange(s, objects, held, u)
			if ok {
				err = objects.Patch(ctx, w, whole.From, whole.To, refs.PatchToRead)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// heldChange is the change against its target of one ref in a held push. There is none for a deletion, or a tag of no commit.
func heldChange(s *places.Store, objects *refs.Quarantine, held jailer.Record, u refs.Update) (whole change.Span, ok bool, err error) {
	if u.New.IsZero() {
		return whole, false, nil
	}
	head, kind, _, err := object.Peel(objects, u.New)
	if err != nil || kind != object.KindCommit {
		return whole, false, err
	}
	target, err := s.HeldTarget(held, u)
	if err != nil {
		return whole, false, err
	}
	base, err := objects.History().MergeBase(head, target)
	return change.Between(base, head), err == nil, err
}
