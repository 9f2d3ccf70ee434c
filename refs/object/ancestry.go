package object

import (
	"container/heap"
	"slices"
	"sync"
)

// Ancestry is the commits that some tips reach. It walks only as far back as it is asked about, and keeps what it has seen,
// so any number of questions cost one walk.
type Ancestry struct {
	history *History
	walks   []*walk
}

// Ancestry begins with the tips, and counts them in. Most questions are about the trunk, so they all share its walk.
func (h *History) Ancestry(tips ...ID) Ancestry {
	if trunk := h.trunk(); !trunk.IsZero() && slices.Contains(tips, trunk) {
		others := slices.DeleteFunc(slices.Clone(tips), func(tip ID) bool { return tip == trunk })
		return Ancestry{h, []*walk{h.walk(others...), h.sharedWalk(trunk)}}
	}
	return Ancestry{h, []*walk{h.walk(tips...)}}
}

func (h *History) sharedWalk(trunk ID) *walk {
	if h.base != nil {
		return h.base.sharedWalk(trunk)
	}
	shared := h.shared.Load()
	if shared == nil || shared.trunk != trunk || shared.failure() != nil {
		shared = &trunkWalk{h.walk(trunk), trunk}
		h.shared.Store(shared)
	}
	return shared.walk
}

type trunkWalk struct {
	*walk
	trunk ID
}

// Has reports whether a tip reaches the commit. The zero ID is in every ancestry.
func (a Ancestry) Has(commit ID) (bool, error) {
	if commit.IsZero() {
		return true, nil
	}
	v, err := a.history.load(commit)
	if err != nil {
		return false, err
	}
	return a.has(v)
}

// Range lists the commits that tip reaches, and that neither the ancestry nor an excluded commit does, parents first.
func (a Ancestry) Range(tip ID, excluded ...ID) (commits []ID, err error) {
	a.walks = append(a.history.Ancestry(excluded...).walks, a.walks...)
	w := a.history.walk(tip)
	for w.more() {
		v := w.pop()
		if has, err := a.has(v); err != nil {
			return nil, err
		} else if !has {
			commits = append(commits, v.id)
			w.add(v.parents...)
		}
	}
	slices.Reverse(commits)
	return commits, w.err
}

// MergeBase returns the youngest commit of the ancestry that tip reaches, or the zero ID if there is none.
func (a Ancestry) MergeBase(tip ID) (ID, error) {
	w := a.history.walk(tip)
	for w.more() {
		v := w.pop()
		if has, err := a.has(v); err != nil {
			return ID{}, err
		} else if has {
			return v.id, nil
		}
		w.add(v.parents...)
	}
	return ID{}, w.err
}

func (a Ancestry) has(v *vertex) (bool, error) {
	for _, w := range a.walks {
		if reaches, err := w.reaches(v); reaches || err != nil {
			return reaches, err
		}
	}
	return false, nil
}

// walk gives out commits children first, and each once. Several goroutines may call reaches and failure.
type walk struct {
	history *History

	mu    sync.Mutex
	queue youngestFirst
	seen  map[ID]bool // those that are or were in the queue
	err   error
}

func (h *History) walk(tips ...ID) *walk {
	w := &walk{history: h, seen: map[ID]bool{}}
	w.add(tips...)
	return w
}

// reaches can stop at v's generation, since only a commit of a later one can reach it.
func (w *walk) reaches(v *vertex) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.seen[v.id] && w.more() && w.queue[0].generation > v.generation {
		w.add(w.pop().parents...)
		w.mu.Unlock() // so that a question about a recent commit need not wait for a long walk
		w.mu.Lock()
	}
	return w.seen[v.id] && w.err == nil, w.err
}

func (w *walk) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

func (w *walk) add(commits ...ID) {
	for _, id := range commits {
		if id.IsZero() || w.seen[id] || w.err != nil {
			continue
		}
		var v *vertex
		if v, w.err = w.history.load(id); w.err == nil {
			w.seen[id] = true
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
