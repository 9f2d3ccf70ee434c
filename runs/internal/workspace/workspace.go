// Package workspace keeps a checkout that a sandbox writes to, and turns it into trees and back.
//
// It starts no git and believes nothing that it finds: no link is followed, and the checkout's .git is
// only ever written, except for the names of a few commits and what the index lists. What it remembers
// of the files, so as not to read them again, stays in memory.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Up to these sizes, of one file and of all, new content waits in memory and not in a quarantine's folder.
const (
	maxSmallFile  = 1 << 20
	maxSmallTotal = 16 << 20
)

// Workspace is a folder of files. Its methods, other than Read, must take turns.
type Workspace struct {
	Path string
	// Kept are paths that count as ignored, whatever .gitignore says.
	Kept map[string]bool
	// MaxFile is the size past which a new file is not even read.
	MaxFile int64
	// MaxTotal is how much one look at the files may read, or one checkout write. Holes and hard links make that more than the disk holds.
	MaxTotal int64

	root    folder
	indexed struct{ tree, sum object.ID } // of the index that was last written
}

// State is what a workspace holds.
type State struct {
	Files   object.ID
	Folders []string // empty ones, which a tree cannot hold
}

// Snapshot puts into objects what `git add --all` would take, given HEAD's tree.
// It leaves out, and lists, the files past MaxFile.
func (w *Workspace) Snapshot(ctx context.Context, objects *refs.Quarantine, head object.ID) (state State, oversized []string, err error) {
	const tries = 3
	for range tries {
		var s *scan
		if s, err = w.scan(ctx, objects, head); err != nil {
			break
		}
		err = w.in(func(root dir) error { return (&storing{objects: objects}).folder(root, &w.root) })
		if state, oversized = (State{w.root.id, s.empty}), s.oversized; !errors.Is(err, errChanging) {
			break
		}
		w.root = folder{}
	}
	return state, oversized, err
}

var errChanging = fault.New(fault.Conflict, "the files keep changing while they are being recorded").
	Hint("stop what writes to them in the background, or list them in .gitignore")

// Read returns the first limit bytes of a file as it is now.
func (w *Workspace) Read(path string, limit int64) (data []byte, err error) {
	err = w.in(func(root dir) error {
		data, err = root.read(path, limit)
		return err
	})
	return data, err
}

func (w *Workspace) in(do func(root dir) error) error {
	root, err := openRoot(w.Path)
	if err != nil {
		return err
	}
	defer root.close()
	return do(root)
}

// storing adds to a quarantine the objects of a scan that neither it nor its repository has.
type storing struct {
	objects *refs.Quarantine
	small   int64
}

func (s *storing) has(id object.ID) bool {
	_, _, err := s.objects.Stat(id)
	return err == nil
}

func (s *storing) folder(d dir, f *folder) error {
	if s.has(f.id) {
		return nil
	}
	for _, n := range f.nodes {
		var err error
		switch {
		case !n.Exists() || n.Node == find(f.tracked, n.Name):
		case n.folder != nil:
			sub, openErr := d.open(n.Name)
			if openErr != nil {
				return errChanging
			}
			err = s.folder(sub, n.folder)
			sub.close()
		case n.HasBlob() && !s.has(n.ID):
			err = s.file(d, n.Entry)
		}
		if err != nil {
			return err
		}
	}
	s.objects.Put(object.KindTree, object.EncodeTree(f.entries()))
	return nil
}

func (s *storing) file(d dir, e object.Entry) error {
	content, size, err := d.content(e.Name, e.Mode)
	if err != nil {
		return errChanging
	}
	defer content.Close()
	var id object.ID
	if size <= maxSmallFile && s.small < maxSmallTotal {
		s.small += size
		data := make([]byte, size)
		n, _ := io.ReadFull(content, data) // a short read gives another ID
		id = s.objects.Put(object.KindBlob, data[:n])
	} else if id, err = s.objects.PutFile(size, io.LimitReader(content, size)); err != nil {
		return err
	}
	if id != e.ID {
		return errChanging
	}
	return nil
}

// Edit returns a tree in which each path holds the given node, or nothing for the zero Node.
func Edit(objects *refs.Quarantine, tree object.ID, edits map[string]object.Node) (object.ID, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	entries, err := object.ReadTree(objects, tree)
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
		id, err := Edit(objects, subtree(was), edits)
		switch {
		case err != nil:
			return tree, err
		case id != object.EmptyTree:
			nodes[name] = object.Node{Mode: object.ModeDir, ID: id}
		case was.Mode == object.ModeDir:
			delete(nodes, name)
		}
	}
	entries = entries[:0]
	for name, node := range nodes {
		if node.Exists() {
			entries = append(entries, object.Entry{Name: name, Node: node})
		}
	}
	return objects.Put(object.KindTree, object.EncodeTree(entries)), nil
}

// Graft makes onto one tree the changes that lead from before to after. They win over its own.
func Graft(ctx context.Context, objects *refs.Quarantine, onto, before, after object.ID) (object.ID, error) {
	if onto == before {
		return after, nil
	}
	changes, err := (&object.Differ{Source: objects}).Changes(ctx, after, before)
	if err != nil {
		return onto, err
	}
	edits := map[string]object.Node{}
	for _, change := range changes {
		edits[change.Path] = change.To
	}
	return Edit(objects, onto, edits)
}

// subtree is zero for what is no folder.
func subtree(node object.Node) object.ID {
	if node.Mode != object.ModeDir {
		return object.ID{}
	}
	return node.ID
}

// readSorted lists a tree in the order of names, which is not quite git's.
func readSorted(src object.Source, tree object.ID) ([]object.Entry, error) {
	entries, err := object.ReadTree(src, tree)
	slices.SortFunc(entries, func(a, b object.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, err
}

func find(sorted []object.Entry, name string) object.Node {
	if at, found := slices.BinarySearchFunc(sorted, name, func(e object.Entry, name string) int { return cmp.Compare(e.Name, name) }); found {
		return sorted[at].Node
	}
	return object.Node{}
}
