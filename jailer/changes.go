package jailer

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
)

// changes lists the paths at which a tree differs from every one of the old trees. Unlike a diff, it
// counts a new empty folder: its name can hold a secret, and it can stand where the policy belongs.
func (t *trial) changes(ctx context.Context, tree object.ID, old ...object.ID) ([]object.Change, error) {
	changes, err := t.differ.Changes(ctx, tree, old...)
	if err != nil {
		return nil, err
	}
	// The differ has just been through the same folders, so its limits hold here too.
	return appendEmptyFolders(changes, t.Objects, "", tree, old)
}

func appendEmptyFolders(changes []object.Change, src object.Source, dir string, tree object.ID, old []object.ID) ([]object.Change, error) {
	if slices.Contains(old, tree) {
		return changes, nil
	}
	before := map[string][]object.ID{}
	for _, id := range old {
		folders, err := foldersOf(src, id)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			before[folder.Name] = append(before[folder.Name], folder.ID)
		}
	}
	folders, err := foldersOf(src, tree)
	for i := 0; i < len(folders) && err == nil; i++ {
		if folder := folders[i]; folder.ID == object.EmptyTree && len(before[folder.Name]) == 0 {
			changes = append(changes, object.Change{Path: dir + folder.Name, From: []object.Node{{}}, To: folder.Node})
		} else {
			changes, err = appendEmptyFolders(changes, src, dir+folder.Name+"/", folder.ID, before[folder.Name])
		}
	}
	return changes, err
}

func foldersOf(src object.Source, tree object.ID) ([]object.Entry, error) {
	entries, err := object.ReadTree(src, tree)
	return slices.DeleteFunc(entries, func(e object.Entry) bool { return e.Mode != object.ModeDir }), err
}
