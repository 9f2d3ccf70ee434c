package refs

import (
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

// EditTree returns a tree in which each path holds the given node, or nothing for the zero Node.
func (q *Quarantine) EditTree(tree object.ID, edits map[string]object.Node) (object.ID, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	entries, err := object.ReadTree(q, tree)
	if err != nil {
		return tree, err
	}
	nodes, below := map[string]object.Node{}, map[string]map[string]object.Node{}
	for _, e := range entries {
		nodes[e.Name] = e.Node
	}
	for path, node := range edits {
		if name, rest, nested := strings.Cut(path, "/"); !nested {
			nodes[name] = node
		} else if below[name] == nil {
			below[name] = map[string]object.Node{rest: node}
		} else {
			below[name][rest] = node
		}
	}
	for name, edits := range below {
		was := nodes[name]
		if was.Mode != object.ModeDir {
			was = object.Node{}
		}
		id, err := q.EditTree(was.ID, edits)
		switch {
		case err != nil:
			return tree, err
		case id != object.EmptyTree:
			nodes[name] = object.Node{Mode: object.ModeDir, ID: id}
		case was.Exists():
			delete(nodes, name)
		}
	}
	entries = entries[:0]
	for name, node := range nodes {
		if node.Exists() {
			entries = append(entries, object.Entry{Name: name, Node: node})
		}
	}
	return q.Put(object.KindTree, object.EncodeTree(entries)), nil
}
