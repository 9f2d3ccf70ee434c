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
	files, folders := Files{}, map[string]bool{}
	for _, p := range paths {
		for folder := path.Dir(p); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return files, files.add(src, tree, ".", folders)
}

// add takes the attribute files in a folder and below it, as far as those folders are wanted.
func (files Files) add(src object.Source, tree object.ID, folder string, wanted map[string]bool) error {
	if !wanted[folder] {
		return nil
	}
	delete(wanted, folder) // an imported tree may hold a name twice, or one such as "."
	entries, err := object.ReadTree(src, tree)
	for _, e := range entries {
		if e.Name == ".gitattributes" && e.IsFile() {
			files[path.Join(folder, e.Name)] = e.ID
		} else if e.Mode == object.ModeDir {
			if err := files.add(src, e.ID, path.Join(folder, e.Name), wanted); err != nil {
				return err
			}
		}
	}
	return err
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
