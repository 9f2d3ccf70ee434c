package trace

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/object"
)

// difference is a name at which a folder differs from an earlier version of itself.
type difference struct {
	name     string
	now, was object.Node
}

// stepped lets the walks for all paths share the work of reading the folders above them, which is most of it.
var stepped = memo.New[[2]object.ID](4<<20, func(all []difference) (size int) {
	for _, d := range all {
		size += 64 + len(d.name)
	}
	return size
})

// differences compares two trees without looking into their folders. The result is sorted by name.
func (r *reader) differences(now, was object.ID) ([]difference, error) {
	return stepped.Get([2]object.ID{now, was}, func() (all []difference, err error) {
		if r.entries, err = object.AppendTree(r.entries[:0], r.src, now); err != nil {
			return nil, err
		}
		count := len(r.entries)
		if r.entries, err = object.AppendTree(r.entries, r.src, was); err != nil {
			return nil, err
		}
		ours, theirs := r.entries[:count], r.entries[count:]
		for len(ours) > 0 && len(theirs) > 0 && ours[0] == theirs[0] {
			ours, theirs = ours[1:], theirs[1:]
		}
		for len(ours) > 0 && len(theirs) > 0 && ours[len(ours)-1] == theirs[len(theirs)-1] {
			ours, theirs = ours[:len(ours)-1], theirs[:len(theirs)-1]
		}
		sides := map[string][2]object.Node{}
		for _, e := range ours {
			sides[e.Name] = [2]object.Node{e.Node}
		}
		for _, e := range theirs {
			sides[e.Name] = [2]object.Node{sides[e.Name][0], e.Node}
		}
		for name, nodes := range sides {
			if nodes[0] != nodes[1] {
				all = append(all, difference{strings.Clone(name), nodes[0], nodes[1]})
			}
		}
		slices.SortFunc(all, func(a, b difference) int { return strings.Compare(a.name, b.name) })
		return all, nil
	})
}

func named(all []difference, name string) (difference, bool) {
	at, found := slices.BinarySearchFunc(all, name, func(d difference, name string) int { return strings.Compare(d.name, name) })
	if !found {
		return difference{}, false
	}
	return all[at], true
}

// inParent gives the same path in one of a commit's parents.
func (r *reader) inParent(ctx context.Context, of version, id object.ID) (parent version, err error) {
	if parent, err = r.version(ctx, id, ""); err != nil || of.path == "" {
		return parent, err
	}
	parent.path = of.path
	now := object.Node{Mode: object.ModeDir, ID: of.Tree}
	for name := range strings.SplitSeq(of.path, "/") {
		if now.Mode != object.ModeDir || parent.node.Mode != object.ModeDir {
			parent.node, err = r.find(parent.Tree, of.path)
			return parent, err
		}
		all, err := r.differences(now.ID, parent.node.ID)
		d, differs := named(all, name)
		if !differs {
			parent.node = of.node
			return parent, err
		}
		now, parent.node = d.now, d.was
	}
	return parent, nil
}
