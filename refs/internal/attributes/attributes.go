// Package attributes writes a tree's .gitattributes files into a folder. Git 2.39 reads attributes only from the
// work tree that it runs in, and not from a commit.
package attributes

import (
	"errors"
	"io"
	"os"
	"path"

	"github.com/bailey-forge/bailey/refs/object"
)

// Files maps the paths of attribute files to their blobs.
type Files map[string]object.ID

// Find lists the attribute files of a tree that bear on some paths. Like git, it reads none through a link.
func Find(src object.Source, tree object.ID, paths []string) (Files, error) {
	files, seen := Files{}, map[string]bool{}
	for _, p := range paths {
		for folder := path.Dir(p); !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			name := path.Join(folder, ".gitattributes")
			node, err := object.Lookup(src, tree, name)
			if err != nil {
				return nil, err
			}
			if node.IsFile() {
				files[name] = node.ID
			}
		}
	}
	return files, nil
}

// CheckOut writes the files into dir.
func (files Files) CheckOut(src object.Source, dir string) error {
	root, err := os.OpenRoot(dir) // nothing has checked the names in an imported tree
	if err != nil {
		return err
	}
	defer root.Close()
	for name, blob := range files {
		if err := checkOutFile(src, root, name, blob); err != nil {
			return err
		}
	}
	return nil
}

func checkOutFile(src object.Source, root *os.Root, name string, blob object.ID) error {
	content, err := src.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
