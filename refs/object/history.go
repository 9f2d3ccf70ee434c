package object

import (
	"container/heap"
	"slices"
	"sync"
)

// History answers questions about ancestry. It orders commits by generation, their distance from
// a root, and never by date: a pusher chooses the dates. The zero ID counts as having no history.
type History struct {
	source Source
	base   *History
	holds  func(ID) bool

	mu      sync.Mutex
	commits map[ID]*vertex
}

type vertex struct {
	id         ID
	generation uint32
	parents    []*vertex
}

// NewHistory remembers the commits of src as it meets them.
func NewHistory(src Source) *History {
	return &History{source: src, commits: map[ID]*vertex{}}
}

// Extend returns a History that also knows the commits which holds reports, and leaves none of them in h.
func (h *History) Extend(src Source, holds func(ID) bool) *History {
	return &History{source: src, base: h, holds: holds, commits: map[ID]*vertex{}}
}

// Range lists the commits that tip reaches and no excluded commit does, parents first.
func (h *History) Range(tip ID, excluded ...ID) ([]ID, error) {
	w, err := h.walk(tip, excluded)
	if err != nil {
		return nil, err
	}
	var commits []ID
	for w.onlyOurs > 0 {
		if v, sides := w.next(); sides == ours {
			commits = append(commits, v.id)
		}
	}
	slices.Reverse(commits)
	return commits, nil
}

// MergeBase returns the youngest common ancestor, or the zero ID if there is none.
func (h *History) MergeBase(a, b ID) (ID, error) {
	w, err := h.walk(a, []ID{b})
	if err != nil {
		return ID{}, err
	}
	for w.Len() > 0 {
		if v, sides := w.next(); sides == ours|theirs {
			return v.id, nil
		}
	}
	return ID{}, nil
}

// Reaches reports whether ancestor is tip or one of its ancestors.
func (h *History) Reaches(tip, ancestor ID) (bool, error) {
	w, err := h.walk(ancestor, []ID{tip})
	if err != nil {
		return false, err
	}
	for w.onlyOurs > 0 {
		if _, sides := w.next(); sides == ours {
			return false, nil
		}
	}
	return true, nil
}

func (h *History) walk(ourTip ID, theirTips []ID) (*walk, error) {
	w := &walk{sides: map[*vertex]side{}}
	for i, id := range append([]ID{ourTip}, theirTips...) {
		if id.IsZero() {
			continue
		}
		v, err := h.load(id)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			w.mark(v, ours)
		} else {
			w.mark(v, theirs)
		}
	}
	return w, nil
}

// load reads a commit and all its unknown ancestors. Histories are too deep for recursion.
func (h *History) load(tip ID) (*vertex, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	type frame struct {
		id      ID
		parents []ID
		read    bool
	}
	for stack := []frame{{id: tip}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		var err error
		switch {
		case h.commits[top.id] != nil:
			stack = stack[:len(stack)-1]
		case top.read:
			h.commits[top.id] = h.link(top.id, top.parents)
		case h.base != nil && !h.holds(top.id):
			h.commits[top.id], err = h.base.load(top.id)
		default:
			top.parents, err = h.parentsOf(top.id)
			top.read = true
			for _, parent := range top.parents {
				stack = append(stack, frame{id: parent})
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return h.commits[tip], nil
}

func (h *History) parentsOf(id ID) ([]ID, error) {
	data, err := ReadAs(h.source, id, KindCommit)
	if err != nil {
		return nil, err
	}
	_, parents, err := CommitLinks(id, data)
	return parents, err
}

func (h *History) link(id ID, parents []ID) *vertex {
	v := &vertex{id: id, parents: make([]*vertex, len(parents))}
	for i, parent := range parents {
		v.parents[i] = h.commits[parent]
		v.generation = max(v.generation, v.parents[i].generation+1)
	}
	return v
}

type side uint8

const (
	ours side = 1 << iota
	theirs
)

// walk visits commits children first, so it knows which sides reach a commit by the time it gets there.
type walk struct {
	queue    []*vertex
	sides    map[*vertex]side
	onlyOurs int // queued commits that their side has not reached
}

func (w *walk) mark(v *vertex, by side) {
	before := w.sides[v]
	w.sides[v] = before | by
	switch {
	case before == 0:
		heap.Push(w, v)
		if by == ours {
			w.onlyOurs++
		}
	case before == ours && by != ours:
		w.onlyOurs--
	}
}

func (w *walk) next() (*vertex, side) {
	v := heap.Pop(w).(*vertex)
	sides := w.sides[v]
	delete(w.sides, v)
	if sides == ours {
		w.onlyOurs--
	}
	for _, parent := range v.parents {
		w.mark(parent, sides)
	}
	return v, sides
}

func (w *walk) Len() int      { return len(w.queue) }
func (w *walk) Swap(i, j int) { w.queue[i], w.queue[j] = w.queue[j], w.queue[i] }
func (w *walk) Push(v any)    { w.queue = append(w.queue, v.(*vertex)) }

// Less breaks ties by ID, so that of two merge bases the same is chosen however the tips move on.
func (w *walk) Less(i, j int) bool {
	a, b := w.queue[i], w.queue[j]
	return a.generation > b.generation || (a.generation == b.generation && slices.Compare(a.id[:], b.id[:]) < 0)
}

func (w *walk) Pop() any {
	last := w.queue[len(w.queue)-1]
	w.queue = w.queue[:len(w.queue)-1]
	return last
}
