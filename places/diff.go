package places

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Diff writes a Place's change as a patch. If since names a revision, by number or by head, the patch
// starts from there, and leaves out what the Place has taken from the trunk in between.
func (b *Book) Diff(ctx context.Context, w io.Writer, p Place, since string) error {
	objects := b.repo.NewQuarantine()
	defer objects.Close()
	from, err := b.DiffBase(ctx, objects, p, since)
	if err != nil {
		return err
	}
	return objects.Patch(ctx, w, from, p.Head, refs.PatchToApply)
}

// DiffBase returns the tree that [Book.Diff] starts from, which may exist only in objects.
func (b *Book) DiffBase(ctx context.Context, objects *refs.Quarantine, p Place, since string) (tree object.ID, err error) {
	if since == "" {
		if p.State == Open {
			if p.Base, err = objects.History().MergeBase(p.Head, b.repo.Snapshot().TrunkTip()); err != nil {
				return tree, err
			}
		}
		return object.TreeOf(objects, p.Base)
	}
	earlier, err := b.revision(p, since)
	if err != nil {
		return tree, err
	}
	if earlier.Base != p.Base && !p.Base.IsZero() {
		if tree, conflicts, err := (span{earlier.Base, earlier.Head}).onto(ctx, objects, p.Base, b.repo.Snapshot().TrunkTip()); len(conflicts) == 0 {
			return tree, err
		}
	}
	return object.TreeOf(objects, earlier.Head)
}

func (b *Book) revision(p Place, named string) (Revision, error) {
	revisions, err := b.Revisions(p)
	at := slices.IndexFunc(revisions, func(r Revision) bool {
		return named == strconv.Itoa(r.Number) || (len(named) >= minAbbreviation && strings.HasPrefix(r.Head.String(), strings.ToLower(named)))
	})
	if at < 0 {
		return Revision{}, cmp.Or[error](err, fault.New(fault.NotFound, "%s has no such revision", p.Name).
			Hint("give a number from 1 to %d, or the head of one; `place show {repo} %s` lists them", p.Revision, p.Name))
	}
	return revisions[at], nil
}

// HeldDiff writes what each ref of a held push would change against the trunk.
func (b *Book) HeldDiff(ctx context.Context, w io.Writer, id string) error {
	return b.jail.Pushes.Inspect(id, func(held jailer.Record, objects *refs.Quarantine) error {
		for _, u := range held.Updates {
			if len(held.Updates) > 1 {
				fmt.Fprintf(w, "# %s\n", u.Ref)
			}
			if u.New.IsZero() {
				continue
			}
			head, kind, _, err := object.Peel(objects, u.New)
			if err != nil {
				return err
			}
			if kind != object.KindCommit {
				continue
			}
			base, err := objects.History().MergeBase(head, b.repo.Snapshot().TrunkTip())
			if err == nil {
				err = objects.Patch(ctx, w, base, head, refs.PatchToRead)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
