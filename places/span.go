package places

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// span is two commits, and so a change.
type span struct{ from, to object.ID }

func (s span) trees(src object.Source) (from, to object.ID, err error) {
	from, err = object.TreeOf(src, s.from)
	to, toErr := object.TreeOf(src, s.to)
	return from, to, cmp.Or(err, toErr)
}

func (s span) changes(ctx context.Context, src object.Source) ([]object.Change, error) {
	from, to, err := s.trees(src)
	if err != nil {
		return nil, err
	}
	return (&object.Differ{Source: src}).Changes(ctx, to, from)
}

// files is changes, with renames found.
func (s span) files(ctx context.Context, src object.Source) ([]diff.File, error) {
	from, to, err := s.trees(src)
	if err != nil {
		return nil, err
	}
	return diff.Files(ctx, src, from, to)
}

// onto merges the change into a later commit as if it were one commit, so only what its diff shows is applied.
// Its real history can hold more: `git merge -s ours` of a branch that has landed reverts that branch unseen.
// The attributes are those of trunk.
func (s span) onto(ctx context.Context, objects *refs.Quarantine, commit, trunk object.ID) (tree object.ID, conflicts []string, err error) {
	if tree, err = object.TreeOf(objects, s.to); err != nil || commit == s.from {
		return tree, nil, err
	}
	return objects.Merge(ctx, commit, standIn(objects, tree, s.from), trunk)
}

// standIn is a commit that makes a merge take its parents for the bases. One that is zero is left out.
func standIn(objects *refs.Quarantine, tree object.ID, parents ...object.ID) object.ID {
	nobody := refs.Person("bailey", time.Unix(0, 0).UTC())
	whole := object.Commit{Tree: tree, Author: nobody, Committer: nobody, Message: "The whole change\n"}
	whole.Parents = slices.DeleteFunc(parents, object.ID.IsZero)
	return objects.Put(object.KindCommit, whole.Encode())
}

// commitChanges lists what each commit changes itself: for a merge, what differs from all of its parents.
func commitChanges(ctx context.Context, differ *object.Differ, commits []object.ID) iter.Seq2[object.Change, error] {
	return func(yield func(object.Change, error) bool) {
		for _, id := range commits {
			commit, err := object.ReadCommit(differ.Source, id)
			parents := make([]object.ID, len(commit.Parents))
			for i := 0; i < len(parents) && err == nil; i++ {
				parents[i], err = object.TreeOf(differ.Source, commit.Parents[i])
			}
			var changes []object.Change
			if err == nil {
				changes, err = differ.Changes(ctx, commit.Tree, parents...)
			}
			if err != nil {
				yield(object.Change{}, err)
				return
			}
			for _, c := range changes {
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}
