package workspace

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sys/unix"
)

// Prune removes .git and the files of a tree. It returns what is left: the paths, outermost only, that the tree lacks.
func (w *Workspace) Prune(src object.Source, tree object.ID) (left []string, err error) {
	var prune func(d dir, tree object.ID, prefix string) error
	prune = func(d dir, tree object.ID, prefix string) error {
		entries, err := readSorted(src, tree)
		names, listErr := d.names(make([]byte, 4<<10))
		err = cmp.Or(err, listErr, d.unlock())
		for _, name := range names {
			tracked := find(entries, name)
			if !tracked.Exists() && name != gitDir {
				left = append(left, prefix+name)
			} else if sub, notFolder := d.open(name); notFolder != nil {
				err = cmp.Or(err, d.remove(name))
			} else if tracked.Mode != object.ModeDir {
				sub.close()
				err = cmp.Or(err, d.remove(name))
			} else {
				err = cmp.Or(err, prune(sub, tracked.ID, prefix+name+"/"))
				sub.close()
				_ = unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) // it stays if something is left in it
			}
		}
		return err
	}
	err = w.in(func(root dir) error { return prune(root, tree, "") })
	return left, err
}

// Copy copies a folder in which nothing runs to a new one, with its links as links and its times.
// The copies share no file, so nothing done to one reaches the other. It writes up to limit bytes.
func Copy(ctx context.Context, from, to string, limit int64) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		info, err := entry.Info()
		switch target := to + path[len(from):]; {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, info.Mode().Perm()|0o700)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(path)
			return cmp.Or(err, os.Symlink(link, target))
		case entry.Type().IsRegular():
			if limit -= info.Size(); limit < 0 {
				return errTooLong.Hint("have the set-up hook leave less behind")
			}
			return cmp.Or(copyFile(path, target, info.Mode().Perm()), os.Chtimes(target, time.Time{}, info.ModTime()))
		}
		return nil
	})
}

// copyFile shares blocks where the file system can.
func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Close())
}
