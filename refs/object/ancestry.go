package object

import (
	"container/heap"
	"errors"
	"slices"
)

// Ancestry is the commits that some tips reach. It walks only as far back as it is asked about, and keeps what it has seen,
// so any number of questions cost one walk. It serves one goroutine.
type Ancestry struct{ walk *walk }

// Ancestry begins with the tips, and counts them in.
func (h *History) Ancestry(tips ...ID) Ancestry { return Ancestry{h.walk(tips...)} }

// Has reports whether a tip reaches the commit. The zero ID is in every ancestry.
func (a Ancestry) Has(commit ID) (bool, error) {
	if commit.IsZero() {
		return a.walk.err == nil, a.walk.err
	}
	v, err := a.walk.history.load(commit)
	return err == nil && a.has(v), errors.Join(err, a.walk.err)
}

// Range lists the commits that tip reaches, and that neither the ancestry nor an excluded commit does, parents first.
func (a Ancestry) Range(tip ID, excluded ...ID) (commits []ID, err error) {
	w, others := a.walk.history.walk(tip), a.walk.history.Ancestry(excluded...)
	for w.more() && a.walk.err == nil && others.walk.err == nil {
		if v := w.pop(); !others.has(v) && !a.has(v) {
			commits = append(commits, v.id)
			w.add(v.parents...)
		}
	}
	slices.Reverse(commits)
	return commits, errors.Join(w.err, a.walk.err, others.walk.err)
}

// MergeBase returns the youngest commit of the ancestry that tip reaches, or the zero ID if there is none.
func (a Ancestry) MergeBase(tip ID) (ID, error) {
	w := a.walk.history.walk(tip)
	for w.more() && a.walk.err == nil {
		v := w.pop()
		if a.has(v) {
			return v.id, a.walk.err
		}
		w.add(v.parents...)
	}
	return ID{}, errors.Join(w.err, a.walk.err)
}

// has can stop at v's generation, since only a commit of a later one can reach it.
func (a Ancestry) has(v *vertex) bool {
	w := a.walk
	for !w.seen[v] && w.more() && w.queue[0].generation > v.generation {
		w.add(w.pop().parents...)
	}
	return w.seen[v]
}

// walk gives out commits children first, and each once.
type walk struct {
	history *History
	queue   youngestFirst
	seen    map[*vertex]bool // those that are or were in the queue
	err     error
}

func (h *History) walk(tips ...ID) *walk {
	w := &walk{history: h, seen: map[*vertex]bool{}}
	w.add(tips...)
	return w
}

func (w *walk) add(commits ...ID) {
	for _, id := range commits {
		if id.IsZero() || w.err != nil {
			continue
		}
		var v *vertex
		if v, w.err = w.history.load(id); w.err == nil && !w.seen[v] {
			w.seen[v] = true
			heap.Push(&w.queue, v)
		}
	}
}

func (w *walk) more() bool   { return w.err == nil && len(w.queue) > 0 }
func (w *walk) pop() *vertex { return heap.Pop(&w.queue).(*vertex) }

// youngestFirst is a heap of commits.
type youngestFirst []*vertex

func (q *youngestFirst) Len() int      { return len(*q) }
func (q *youngestFirst) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *youngestFirst) Push(v any)    { *q = append(*q, v.(*vertex)) }

// Less breaks ties by ID, so that of two merge bases the same is chosen however the tips move on.
func (q *youngestFirst) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.generation > b.generation || (a.generation == b.generation && slices.Compare(a.id[:], b.id[:]) < 0)
}

func (q *youngestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
