package trace

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxLookups = 1024
	// maxFolderCommits is how far back [LastChanges] looks.
	maxFolderCommits = 5000
)

// find is [object.Lookup] with a cache. The empty path is the tree itself.
func (r *reader) find(tree object.ID, path string) (node object.Node, err error) {
	if path == "" {
		return object.Node{Mode: object.ModeDir, ID: tree}, nil
	}
	if node, ok := r.found[lookup{tree, path}]; ok {
		return node, nil
	}
	if r.entries, err = object.AppendTree(r.entries[:0], r.src, tree); err != nil {
		return node, err
	}
	name, rest, _ := strings.Cut(path, "/")
	switch at := slices.IndexFunc(r.entries, func(e object.Entry) bool { return e.Name == name }); {
	case at >= 0 && rest == "":
		node = r.entries[at].Node
	case at >= 0 && r.entries[at].Mode == object.ModeDir:
		node, err = r.find(r.entries[at].ID, rest)
	}
	if r.found == nil || len(r.found) >= maxLookups {
		r.found = map[lookup]object.Node{}
	}
	r.found[lookup{tree, path}] = node
	return node, err
}

// Changes maps the names in a folder to the commit that last changed each.
type Changes map[string]object.ID

// LastChanges leaves out the names that no commit within maxFolderCommits changed.
// It stops early at a commit for which earlier has the answer.
func LastChanges(ctx context.Context, src object.Source, tip object.ID, folder string, earlier func(object.ID) (Changes, bool)) (Changes, error) {
	r, last := reader{src: src}, Changes{}
	start, err := r.version(ctx, tip, folder)
	if err != nil {
		return nil, err
	}
	entries, err := object.ReadTree(src, start.node.ID)
	var queue frontier[object.Entry]
	queue.add(start, entries...)
	for visited := 0; len(queue) > 0 && visited < maxFolderCommits && err == nil; visited++ {
		at, open := queue.next()
		if known, ok := earlier(at.ID); ok {
			for _, e := range open {
				if commit, ok := known[e.Name]; ok {
					last[strings.Clone(e.Name)] = commit
				}
			}
			continue
		}
		if open, err = r.passUnchanged(ctx, at, open, &queue); err == nil {
			for _, e := range open {
				last[strings.Clone(e.Name)] = at.ID
			}
		}
	}
	return last, err
}

// passUnchanged hands each entry to a parent that has it too, and returns the rest.
func (r *reader) passUnchanged(ctx context.Context, at version, open []object.Entry, queue *frontier[object.Entry]) ([]object.Entry, error) {
	parents, err := r.parents(ctx, at)
	if err != nil {
		return nil, err
	}
	if same := slices.IndexFunc(parents, at.sameIn); same >= 0 {
		queue.add(parents[same], open...)
		return nil, nil
	}
	for _, parent := range parents {
		if parent.node.Mode != object.ModeDir {
			continue
		}
		all, err := r.differences(at.node.ID, parent.node.ID)
		if err != nil {
			return nil, err
		}
		var changed []object.Entry
		passed := slices.DeleteFunc(open, func(e object.Entry) bool {
			_, differs := named(all, e.Name)
			if differs {
				changed = append(changed, e)
			}
			return differs
		})
		if open = changed; len(passed) > 0 {
			queue.add(parent, passed...)
		}
	}
	return open, nil
}
