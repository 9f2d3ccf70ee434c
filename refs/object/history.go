package object

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// History answers questions about ancestry. It orders commits by generation, their distance from
// a root, and never by date: a pusher chooses the dates. The zero ID counts as having no history.
type History struct {
	source Source
	base   *History
	holds  func(ID) bool
	trunk  func() ID
	shared atomic.Pointer[trunkWalk]

	mu      sync.Mutex
	commits map[ID]*vertex
}

type vertex struct {
	id         ID
	generation uint32 // 1 for a root
	parents    []ID
}

// graphed is a [Source] with a commit graph, which spares a History the walk down to the roots.
// Parents still come from the commits, so a damaged graph cannot hide a commit from a Range.
type graphed interface {
	// Generation is zero if the graph lacks the commit.
	Generation(ID) uint32
}

// NewHistory remembers the commits of src as it meets them. trunk gives the trunk's tip of the moment, and may be [NoTrunk].
func NewHistory(src Source, trunk func() ID) *History {
	return &History{source: src, trunk: trunk, commits: map[ID]*vertex{}}
}

// NoTrunk is for a History in which no tip is asked about more than the others.
func NoTrunk() ID { return ID{} }

// Extend returns a History that also knows the commits which holds reports, and leaves none of them in h.
func (h *History) Extend(src Source, holds func(ID) bool) *History {
	return &History{source: src, base: h, holds: holds, trunk: h.trunk, commits: map[ID]*vertex{}}
}

// Range lists the commits that tip reaches and no excluded commit does, parents first.
func (h *History) Range(tip ID, excluded ...ID) ([]ID, error) {
	return h.Ancestry(excluded...).Range(tip)
}

// MergeBase returns the youngest common ancestor, or the zero ID if there is none.
func (h *History) MergeBase(a, b ID) (ID, error) { return h.Ancestry(b).MergeBase(a) }

// Reaches reports whether ancestor is tip or one of its ancestors.
func (h *History) Reaches(tip, ancestor ID) (bool, error) { return h.Ancestry(tip).Has(ancestor) }

// Parents lists a commit's parents. Do not change the result.
func (h *History) Parents(commit ID) ([]ID, error) {
	v, err := h.load(commit)
	if err != nil {
		return nil, err
	}
	return v.parents, nil
}

// Landmarks lists the first-parent ancestors 1, 2, 4 and so on commits before tip, up to a distance or the root.
// Whoever has a commit in that stretch has one of them, at most twice as far back.
func (h *History) Landmarks(tip ID, farthest int) (marks []ID, err error) {
	for distance, id := 0, tip; distance <= farthest && !id.IsZero(); distance++ {
		v, err := h.load(id)
		if err != nil {
			return nil, err
		}
		if distance > 0 && (bits.OnesCount(uint(distance)) == 1 || len(v.parents) == 0) {
			marks = append(marks, id)
		}
		id = Commit{Parents: v.parents}.FirstParent()
	}
	return marks, nil
}

// load reads a commit, and its ancestors until their generations are known. Histories are too deep for recursion.
func (h *History) load(tip ID) (*vertex, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if v := h.known(tip); v != nil {
		return v, nil
	}
	type frame struct {
		vertex
		read bool
	}
	for stack := []frame{{vertex: vertex{id: tip}}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		var err error
		switch {
		case h.known(top.id) != nil:
			stack = stack[:len(stack)-1]
		case top.generation > 0:
			h.commits[top.id] = new(top.vertex)
		case top.read:
			for _, parent := range top.parents {
				top.generation = max(top.generation, h.known(parent).generation)
			}
			top.generation++
		case h.base != nil && !h.holds(top.id):
			_, err = h.base.load(top.id)
		default:
			top.vertex, err = h.read(top.id)
			if top.read = true; top.generation == 0 {
				for _, parent := range top.parents {
					stack = append(stack, frame{vertex: vertex{id: parent}})
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return h.known(tip), nil
}

// known gives the same vertex for a commit each time, or nil if it has not been loaded. The caller holds the lock.
func (h *History) known(id ID) *vertex {
	if v := h.commits[id]; v != nil || h.base == nil {
		return v
	}
	h.base.mu.Lock()
	defer h.base.mu.Unlock()
	return h.base.known(id)
}

func (h *History) read(id ID) (vertex, error) {
	v := vertex{id: id}
	data, err := ReadAs(h.source, id, KindCommit)
	if err != nil {
		return v, err
	}
	if graph, ok := h.source.(graphed); ok {
		v.generation = graph.Generation(id)
	}
	_, v.parents, err = CommitLinks(id, data)
	return v, err
}
