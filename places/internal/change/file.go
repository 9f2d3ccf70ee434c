package change

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// CommitFile makes a child of a commit in which one file has this content. The file and its folders may be new.
func CommitFile(objects *refs.Quarantine, by refs.Signer, parent object.ID, path string, content []byte, message string) (none object.ID, err error) {
	tree, err := object.TreeOf(objects, parent)
	if err != nil {
		return none, err
	}
	if tree, err = putBlob(objects, tree, path, objects.Put(object.KindBlob, content)); err != nil {
		return none, err
	}
	return objects.PutCommit(by, object.Commit{Tree: tree, Parents: []object.ID{parent}, Message: message})
}

// putBlob returns the tree with the blob at the path. A zero tree is an empty one.
func putBlob(objects *refs.Quarantine, tree object.ID, path string, blob object.ID) (_ object.ID, err error) {
	var entries []object.Entry
	if !tree.IsZero() {
		if entries, err = object.ReadTree(objects, tree); err != nil {
			return tree, err
		}
	}
	name, rest, inFolder := strings.Cut(path, "/")
	at := slices.IndexFunc(entries, func(e object.Entry) bool { return e.Name == name })
	if at < 0 {
		at, entries = len(entries), append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile}})
	}
	if inFolder {
		if blob, err = putBlob(objects, entries[at].ID, rest, blob); err != nil {
			return tree, err
		}
		entries[at].Mode = object.ModeDir
	}
	entries[at].ID = blob
	return objects.Put(object.KindTree, object.EncodeTree(entries)), nil
}
