package sandbox

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
)

// Own implements [Executor]. It refuses a file of another owner that has a second hard link,
// since that name may be one that sandboxes must not write to.
func (Native) Own(path string) error {
	if !isRoot() {
		return nil
	}
	uid, gid := hostOwner()
	err := tree.Walk(path, func(dir int, name string, stat *syscall.Stat_t) error {
		if int(stat.Uid) == uid && int(stat.Gid) == gid {
			return nil
		}
		if !tree.IsFolder(stat) && stat.Nlink > 1 {
			return errors.New(name + " has another hard link; copy the file instead")
		}
		return unix.Fchownat(dir, name, uid, gid, unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return &fs.PathError{Op: "give sandboxes", Path: path, Err: err}
	}
	return nil
}
