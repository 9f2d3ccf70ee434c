package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxRemoveDepth is where RemoveAll stops descending, and moves the folder to the top for a later pass.
const maxRemoveDepth = 32

// RemoveAll removes what an ended sandbox left at path, whatever its modes and however deep its
// folders. It follows no link. A missing path is no error.
func RemoveAll(path string) error {
	for r := (remover{}); ; {
		hoisted := r.hoisted
		err := r.remove(unix.AT_FDCWD, path, 0)
		if err == nil {
			return nil
		}
		if r.hoisted == hoisted || !errors.Is(err, unix.ENOTEMPTY) {
			return &fs.PathError{Op: "remove", Path: path, Err: err}
		}
	}
}

type remover struct {
	top     int
	hoisted int
}

func (r *remover) remove(parent int, name string, depth int) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return unix.Unlinkat(parent, name, 0)
	}
	if stat.Mode&0o700 != 0o700 {
		if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
			return err
		}
	}
	if depth == maxRemoveDepth {
		return r.moveToTop(parent, name)
	}
	dir, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(dir), name)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return err
	}
	if depth == 0 {
		r.top = dir
	}
	for _, child := range names {
		if err := r.remove(dir, child, depth+1); err != nil {
			return err
		}
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}

func (r *remover) moveToTop(parent int, name string) error {
	for {
		r.hoisted++
		err := unix.Renameat(parent, name, r.top, "hoisted-"+strconv.Itoa(r.hoisted))
		taken := errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENOTDIR)
		if !taken {
			return err
		}
	}
}
