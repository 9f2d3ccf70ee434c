package layers

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

const (
	whiteoutPrefix = ".wh."         // before the name of what a layer deletes
	opaqueMark     = ".wh..wh..opq" // in a folder that hides all that the lower layers put there

	// entrySize is what each entry counts for at least, so that empty files cannot use up the host's inodes.
	entrySize = 4096
)

var errTooLarge = errors.New("too large")

// tree is the files of the layers so far. Each change goes through root, which no name or link can lead out of.
type tree struct {
	root  *os.Root
	room  int64
	added map[string]bool // by the present layer, with their folders: its whiteouts spare these
}

func (t *tree) addArchive(archive *tar.Reader) error {
	t.added = map[string]bool{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		size := max(header.Size, entrySize)
		if size > t.room {
			return errTooLarge
		}
		t.room -= size
		if err := t.apply(header, archive); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

// locate follows the links in a name's folders as they will be followed in a sandbox, where the tree is the root.
func (t *tree) locate(name string) (string, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(name) {
		return "", errors.New("the path leads outside the image")
	}
	folder, err := securejoin.SecureJoin(t.root.Name(), path.Dir(name))
	if err != nil {
		return "", err
	}
	return filepath.Rel(t.root.Name(), filepath.Join(folder, path.Base(name)))
}

func (t *tree) apply(header *tar.Header, content io.Reader) error {
	name, err := t.locate(header.Name)
	if err != nil || name == "." || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	folder, base := path.Dir(name), path.Base(name)
	if !t.added[folder] {
		if err := t.root.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	if deleted, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		t.noteAdded(folder)
		switch {
		case base == opaqueMark:
			return t.hideWithin(folder)
		case deleted == "" || deleted == "." || deleted == "..":
			return errors.New("the whiteout names no file")
		}
		return t.hide(path.Join(folder, deleted))
	}
	t.noteAdded(name)
	return t.create(name, header, content)
}

func (t *tree) noteAdded(name string) {
	for ; !t.added[name]; name = path.Dir(name) {
		t.added[name] = true
	}
}

// hide removes what the lower layers have at name.
func (t *tree) hide(name string) error {
	if !t.added[name] {
		return t.root.RemoveAll(name)
	}
	if info, err := t.root.Lstat(name); err != nil || !info.IsDir() {
		return err
	}
	return t.hideWithin(name)
}

func (t *tree) hideWithin(folder string) error {
	dir, err := t.root.Open(folder)
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	dir.Close()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := t.hide(path.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

// create keeps no owner, attribute, device or set-ID bit. The one user of a sandbox stands for all of the image's,
// root among them, and so may read and write each file.
func (t *tree) create(name string, header *tar.Header, content io.Reader) error {
	mode := fs.FileMode(header.Mode).Perm()
	old, err := t.root.Lstat(name)
	if err == nil && old.IsDir() && header.Typeflag == tar.TypeDir {
		return t.root.Chmod(name, mode|0o700)
	}
	if err == nil {
		err = t.root.RemoveAll(name)
	}
	if err != nil && !errors.Is(err, syscall.ENOENT) {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return t.root.Mkdir(name, mode|0o700)
	case tar.TypeSymlink:
		return t.root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		original, err := t.locate(header.Linkname)
		if err != nil {
			return err
		}
		return t.root.Link(original, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode|0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return t.root.Chtimes(name, header.ModTime, header.ModTime) // by which Python and make tell what is fresh
	}
	delete(t.added, name)
	return nil
}
