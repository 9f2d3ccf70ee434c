package workspace

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	gitindex "github.com/go-git/go-git/v5/plumbing/format/index"
)

const (
	// maxStaged bounds the paths that [Index.Staged] names. Past it, everything counts as staged.
	maxStaged    = 1000
	maxIndexSize = 64 << 20
	everything   = "."
)

// Index is what git's index claims. It is zero if that says nothing new about HEAD's tree, or cannot be read.
type Index struct {
	Unmerged []string
	nodes    map[string]object.Node
	sparse   map[string]bool // paths that git keeps off the disk
}

// Index reads git's, given HEAD's tree.
func (w *Workspace) Index(head object.ID) (x Index) {
	data, err := w.Read(gitDir+"/index", maxIndexSize)
	if err != nil || (head == w.indexed.tree && bytes.HasSuffix(data, w.indexed.sum[:])) {
		return x
	}
	var decoded gitindex.Index
	// Version 4 shares the starts of paths, so a small file could unfold into any amount of memory.
	if bytes.HasPrefix(data, []byte("DIRC\x00\x00\x00\x04")) || gitindex.NewDecoder(bytes.NewReader(data)).Decode(&decoded) != nil {
		return x
	}
	x.nodes, x.sparse = make(map[string]object.Node, len(decoded.Entries)), map[string]bool{}
	for _, e := range decoded.Entries {
		if !e.IntentToAdd {
			x.nodes[e.Name] = object.Node{Mode: object.Mode(e.Mode), ID: object.ID(e.Hash)}
		}
		if e.SkipWorktree {
			x.sparse[e.Name] = true
		}
		if e.Stage != 0 && len(x.Unmerged) < maxStaged {
			x.Unmerged = append(x.Unmerged, e.Name)
		}
	}
	return x
}

// Tracked returns a tree of the paths that git tracks, for [Workspace.Snapshot]: HEAD's, with what was added by force or
// removed, and with its submodules where the index has them. Past maxStaged such paths, it is HEAD's.
func (x Index) Tracked(ctx context.Context, objects *refs.Quarantine, head object.ID) (object.ID, error) {
	if x.nodes == nil {
		return head, nil
	}
	committed, err := (&object.Differ{Source: objects}).Changes(ctx, head, object.EmptyTree)
	added, edits := maps.Clone(x.nodes), map[string]object.Node{}
	for _, file := range committed {
		node, indexed := x.nodes[file.Path]
		if delete(added, file.Path); !indexed || (node != file.To && node.Mode == object.ModeSubmodule && file.To.Mode == node.Mode) {
			edits[file.Path] = node
		}
	}
	if err != nil || len(edits)+len(added) > maxStaged {
		return head, err
	}
	for path, node := range added {
		switch {
		case !fs.ValidPath(path) || len(path) > object.MaxPathLength || strings.Count(path, "/") >= object.MaxDepth:
		case node.Mode == object.ModeSubmodule:
			edits[path] = node
		case node.HasBlob():
			edits[path] = object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, nil)} // its content comes from the disk
		}
	}
	return Edit(objects, head, edits)
}

// Staged lists the paths that differ from HEAD's tree both in files and in the index, or "." for all that differ in files.
func (x Index) Staged(ctx context.Context, src object.Source, head, files object.ID) (paths []string, err error) {
	if head == files || x.nodes == nil {
		return nil, nil
	}
	changes, err := (&object.Differ{Source: src}).Changes(ctx, files, head)
	for _, change := range changes {
		if x.nodes[change.Path] != change.From[0] {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) == len(changes) || len(paths) > maxStaged {
		paths = []string{everything}
	}
	return paths, err
}

// WithSparse adds to files those of HEAD's tree that a sparse checkout has kept off the disk.
func (x Index) WithSparse(ctx context.Context, objects *refs.Quarantine, files, head object.ID) (object.ID, error) {
	if len(x.sparse) == 0 {
		return files, nil
	}
	return addFrom(ctx, objects, files, head, func(path string) bool { return x.sparse[path] })
}

// WithUntracked adds to a tree the files that the index lacks.
func (x Index) WithUntracked(ctx context.Context, objects *refs.Quarantine, tree, files object.ID) (object.ID, error) {
	return addFrom(ctx, objects, tree, files, func(path string) bool { return !x.nodes[path].Exists() })
}

// addFrom gives a tree some of the files that it lacks and another has.
func addFrom(ctx context.Context, objects *refs.Quarantine, tree, other object.ID, wanted func(path string) bool) (object.ID, error) {
	changes, err := (&object.Differ{Source: objects}).Changes(ctx, other, tree)
	edits := map[string]object.Node{}
	for _, change := range changes {
		if !change.From[0].Exists() && wanted(change.Path) {
			edits[change.Path] = change.To
		}
	}
	tree, editErr := Edit(objects, tree, edits)
	return tree, cmp.Or(err, editErr)
}

// Stage makes git's index HEAD's tree, with the paths from [Index.Staged] as files has them.
func (w *Workspace) Stage(ctx context.Context, objects *refs.Quarantine, head, files object.ID, paths []string) error {
	changes, err := (&object.Differ{Source: objects}).Changes(ctx, files, head)
	edits := map[string]object.Node{}
	for _, change := range changes {
		if slices.Contains(paths, everything) || slices.Contains(paths, change.Path) {
			if edits[change.Path] = change.To; change.To.HasBlob() && err == nil {
				err = w.writeLoose(objects, change.To.ID)
			}
		}
	}
	tree, editErr := Edit(objects, head, edits)
	return cmp.Or(err, editErr, w.writeIndex(objects, tree))
}

// writeLoose gives git a blob that no commit has yet.
func (w *Workspace) writeLoose(src object.Source, id object.ID) error {
	content, err := object.ReadAs(src, id, object.KindBlob)
	if err != nil {
		return err
	}
	var loose bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&loose, zlib.NoCompression) // the level is valid
	_, headerErr := fmt.Fprintf(packer, "blob %d\x00", len(content))
	_, err = packer.Write(content)
	name := id.String()
	return cmp.Or(headerErr, err, packer.Close(), w.writeGit(map[string]string{"objects/" + name[:2] + "/" + name[2:]: loose.String()}))
}
