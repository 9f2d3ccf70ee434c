// Package trace follows files back through history: which commits changed a path, and which wrote each line.
//
// As in git, a merge that took a file whole from one parent is passed over, along with its other parents.
package trace

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/object"
)

// links is all that a walk needs of a commit.
type links struct {
	ID, Tree object.ID
	Parents  []object.ID
	date     int64
}

// walked halves the cost of every walk but the first.
var walked = memo.New[object.ID](2<<20, func(l links) int { return 80 + len(l.ID)*len(l.Parents) })

// version is what a path holds in a commit.
type version struct {
	links
	path string
	node object.Node
}

// reader remembers recent lookups, since most commits share most folders with their parents.
type reader struct {
	src     object.Source
	entries []object.Entry
	found   map[lookup]object.Node
}

type lookup struct {
	tree object.ID
	path string
}

func (r *reader) version(ctx context.Context, id object.ID, path string) (v version, err error) {
	if err := ctx.Err(); err != nil {
		return v, err
	}
	v.links, err = walked.Get(id, func() (links, error) {
		c, err := object.ReadCommit(r.src, id)
		return links{id, c.Tree, c.Parents, c.Committer.When.Unix()}, err
	})
	if v.path = path; err == nil {
		v.node, err = r.find(v.Tree, path)
	}
	return v, err
}

// parents gives the same path in each of a commit's parents.
func (r *reader) parents(ctx context.Context, of version) (parents []version, err error) {
	parents = make([]version, len(of.Parents))
	for i := 0; i < len(parents) && err == nil; i++ {
		parents[i], err = r.inParent(ctx, of, of.Parents[i])
	}
	return parents, err
}

func (v version) sameIn(other version) bool { return v.node == other.node }

// frontier holds the work that waits at each commit, and gives out the latest commit first.
// A wrong date costs time, or the order of a list, but never a wrong answer.
type frontier[T any] []waiting[T]

type waiting[T any] struct {
	version
	work []T
}

func (f *frontier[T]) add(at version, work ...T) {
	i, _ := slices.BinarySearchFunc(*f, at, func(w waiting[T], at version) int { return cmp.Compare(w.date, at.date) })
	for j := i; j < len(*f) && (*f)[j].date == at.date; j++ {
		if w := &(*f)[j]; w.ID == at.ID && w.path == at.path {
			w.work = append(w.work, work...)
			return
		}
	}
	*f = slices.Insert(*f, i, waiting[T]{at, work})
}

func (f *frontier[T]) next() (version, []T) {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last.version, last.work
}

// Log lists the commits that tip reaches, newest first. With a path, it lists only those that changed it.
// If within is not nil, the walk stops at commits for which it is false.
func Log(ctx context.Context, src object.Source, tip object.ID, path string, within func(object.ID) bool) iter.Seq2[object.ID, error] {
	return func(yield func(object.ID, error) bool) {
		r, seen := reader{src: src}, map[object.ID]bool{}
		var queue frontier[struct{}]
		start, err := r.version(ctx, tip, path)
		for queue.add(start); len(queue) > 0 && err == nil; {
			at, _ := queue.next()
			if within != nil && !within(at.ID) {
				continue
			}
			var parents []version
			if parents, err = r.parents(ctx, at); err != nil {
				break
			}
			if same := slices.IndexFunc(parents, at.sameIn); same >= 0 && path != "" {
				parents = parents[same : same+1]
			} else if (at.node.Exists() || len(parents) > 0) && !yield(at.ID, nil) {
				return
			}
			for _, parent := range parents {
				if !seen[parent.ID] {
					seen[parent.ID] = true
					queue.add(parent)
				}
			}
		}
		if err != nil {
			yield(object.ID{}, err)
		}
	}
}
