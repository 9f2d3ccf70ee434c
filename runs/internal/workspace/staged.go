package workspace

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	gitindex "github.com/go-git/go-git/v5/plumbing/format/index"
)

const (
	// maxStaged bounds the paths that [Workspace.Staged] names. Past it, everything counts as staged.
	maxStaged    = 1000
	maxIndexSize = 64 << 20
	everything   = "."
)

// Staged lists the paths that differ from HEAD's tree both in files and in git's index, or "." for all that differ in files.
// It believes the index in nothing else, and one that it cannot read has nothing staged.
func (w *Workspace) Staged(ctx context.Context, src object.Source, head, files object.ID) (paths []string, err error) {
	if head == files {
		return nil, nil
	}
	indexed := w.readIndex(head)
	if indexed == nil {
		return nil, nil
	}
	changes, err := (&object.Differ{Source: src}).Changes(ctx, files, head)
	for _, change := range changes {
		if indexed[change.Path] != change.From[0] {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) == len(changes) || len(paths) > maxStaged {
		paths = []string{everything}
	}
	return paths, err
}

// readIndex returns nil for an index that says nothing new about a tree.
func (w *Workspace) readIndex(tree object.ID) map[string]object.Node {
	data, err := w.Read(gitDir+"/index", maxIndexSize)
	if err != nil || (tree == w.indexed.tree && bytes.HasSuffix(data, w.indexed.sum[:])) {
		return nil
	}
	var decoded gitindex.Index
	// Version 4 shares the starts of paths, so a small file could unfold into any amount of memory.
	if bytes.HasPrefix(data, []byte("DIRC\x00\x00\x00\x04")) || gitindex.NewDecoder(bytes.NewReader(data)).Decode(&decoded) != nil {
		return nil
	}
	nodes := make(map[string]object.Node, len(decoded.Entries))
	for _, e := range decoded.Entries {
		if !e.IntentToAdd {
			nodes[e.Name] = object.Node{Mode: object.Mode(e.Mode), ID: object.ID(e.Hash)}
		}
	}
	return nodes
}

// Stage makes git's index HEAD's tree, with the paths from [Workspace.Staged] as files has them.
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
