// Package change compares and merges the change between two commits.
package change

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxComparedBytes bounds a file whose lines are compared in memory.
const maxComparedBytes = 2 << 20

// Span is the change from one commit to another. A zero commit stands for the empty tree.
type Span struct{ From, To object.ID }

// Between returns the Span of two commits.
func Between(from, to object.ID) Span { return Span{from, to} }

// Trees returns the trees of both commits.
func (s Span) Trees(src object.Source) (from, to object.ID, err error) {
	if from, err = object.TreeOf(src, s.From); err != nil {
		return from, to, err
	}
	to, err = object.TreeOf(src, s.To)
	return from, to, err
}

// Changes lists the files that differ.
func (s Span) Changes(ctx context.Context, src object.Source) ([]object.Change, error) {
	from, to, err := s.Trees(src)
	if err != nil {
		return nil, err
	}
	return (&object.Differ{Source: src}).Changes(ctx, to, from)
}

// Files is [Span.Changes] with renames detected.
func (s Span) Files(ctx context.Context, src diff.Source) ([]diff.File, error) {
	from, to, err := s.Trees(src)
	if err != nil {
		return nil, err
	}
	return diff.Files(ctx, src, from, to)
}

// StandIn is a commit that makes a merge take its parents for the bases. One that is zero is left out.
func StandIn(objects *refs.Quarantine, tree object.ID, parents ...object.ID) object.ID {
	nobody := refs.Person("bailey", time.Unix(0, 0).UTC())
	whole := object.Commit{Tree: tree, Author: nobody, Committer: nobody, Message: "The whole change\n"}
	whole.Parents = slices.DeleteFunc(parents, object.ID.IsZero)
	return objects.Put(object.KindCommit, whole.Encode())
}

// SameAs reports whether later takes each file from the same content to the same content as s does,
// or is exactly what merging a newer trunk into s gives.
func (s Span) SameAs(ctx context.Context, objects *refs.Quarantine, later Span, trunk object.ID) (bool, error) {
	if s == later {
		return true, nil
	}
	was, err := s.Changes(ctx, objects)
	if err != nil {
		return false, err
	}
	is, err := later.Changes(ctx, objects)
	if err != nil {
		return false, err
	}
	if slices.EqualFunc(was, is, func(x, y object.Change) bool { return x.Path == y.Path && x.From[0] == y.From[0] && x.To == y.To }) {
		return true, nil
	}
	if s.From == later.From || later.From.IsZero() || s.From.IsZero() {
		return false, nil
	}
	if newer, err := objects.History().Reaches(later.From, s.From); !newer {
		return false, err
	}
	merged, _, err := s.Pick(ctx, objects, later.From, trunk)
	if err != nil {
		return false, err
	}
	tree, err := object.TreeOf(objects, later.To)
	return merged == tree, err
}

// OfCommits lists what each commit changes itself: for a merge, what differs from all of its parents.
func OfCommits(ctx context.Context, differ *object.Differ, commits []object.ID) iter.Seq2[object.Change, error] {
	return func(yield func(object.Change, error) bool) {
		for _, id := range commits {
			changes, err := ofCommit(ctx, differ, id)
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

func ofCommit(ctx context.Context, differ *object.Differ, id object.ID) ([]object.Change, error) {
	commit, err := object.ReadCommit(differ.Source, id)
	if err != nil {
		return nil, err
	}
	parents := make([]object.ID, len(commit.Parents))
	for i, parent := range commit.Parents {
		if parents[i], err = object.TreeOf(differ.Source, parent); err != nil {
			return nil, err
		}
	}
	return differ.Changes(ctx, commit.Tree, parents...)
}

// ReadSmall returns a file's content, or nil if it has none or is too large to compare.
func ReadSmall(src object.Source, node object.Node) ([]byte, error) {
	if !node.HasBlob() {
		return nil, nil
	}
	if _, size, err := src.Stat(node.ID); err != nil || size > maxComparedBytes {
		return nil, err
	}
	content, err := object.ReadAs(src, node.ID, object.KindBlob)
	if content == nil && err == nil {
		content = []byte{}
	}
	return content, err
}
