package object

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Limits on what trees may expand to. A few small trees that name each other can describe billions of paths.
const (
	MaxPaths      = 1_000_000
	MaxPathLength = 4096
	MaxDepth      = 256
)

// The errors for passing those limits.
var (
	ErrTooManyPaths = fault.New(fault.Limit, "the trees expand past the limit of %d paths", MaxPaths).
			Hint("leave generated files out, or send the work in smaller parts")
	ErrPathTooLong = fault.New(fault.Limit, "a path is past the limit of %d bytes or %d nested folders", MaxPathLength, MaxDepth).
			Hint("shorten the path in the commit that adds it")
)

// Change is a file, link or submodule that differs between trees. A rename is two changes.
type Change struct {
	Path string
	From []Node // what each old tree held
	To   Node
}

// A Differ compares trees. All its comparisons together may visit [MaxPaths] paths.
type Differ struct {
	Source  Source
	visited int
}

// Changes lists the paths at which tree differs from every one of the old trees.
// Given a merge's parents, that is what the merge changes itself.
func (d *Differ) Changes(ctx context.Context, tree ID, old ...ID) ([]Change, error) {
	if len(old) == 0 {
		old = []ID{EmptyTree}
	}
	if slices.Contains(old, tree) {
		return nil, nil
	}
	return d.compare(ctx, nil, "", 0, append([]ID{tree}, old...))
}

// compare walks the new tree, which is first, in step with the old ones.
func (d *Differ) compare(ctx context.Context, changes []Change, dir string, depth int, trees []ID) ([]Change, error) {
	err := ctx.Err()
	lists := make([][]Entry, len(trees))
	for i := 0; i < len(trees) && err == nil; i++ {
		lists[i], err = ReadTree(d.Source, trees[i])
	}
	nodes := make([]Node, len(trees))
	for err == nil {
		next, ok := popFirst(lists, nodes)
		if !ok {
			break
		}
		if slices.Contains(nodes[1:], nodes[0]) {
			continue
		}
		path := dir + next.Name
		switch d.visited++; {
		case d.visited > MaxPaths:
			err = ErrTooManyPaths
		case len(path) > MaxPathLength || depth > MaxDepth:
			err = ErrPathTooLong
		case next.Mode == ModeDir:
			subtrees := make([]ID, len(nodes))
			for i, node := range nodes {
				subtrees[i] = node.ID
			}
			changes, err = d.compare(ctx, changes, path+"/", depth+1, subtrees)
		default:
			changes = append(changes, Change{path, slices.Clone(nodes[1:]), nodes[0]})
		}
	}
	return changes, err
}

// popFirst takes the first name in git's order off the lists, and sets nodes to what each held there.
func popFirst(lists [][]Entry, nodes []Node) (first Entry, ok bool) {
	for _, list := range lists {
		if len(list) > 0 && (!ok || compareEntries(list[0], first) < 0) {
			first, ok = list[0], true
		}
	}
	for i, list := range lists {
		nodes[i] = Node{}
		if len(list) > 0 && list[0].Name == first.Name && (list[0].Mode == ModeDir) == (first.Mode == ModeDir) {
			nodes[i], lists[i] = list[0].Node, list[1:]
		}
	}
	return first, ok
}
