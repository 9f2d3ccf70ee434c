package tree

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// hoistDepth is where Remove stops descending, and moves the folder to the top for a later pass.
const hoistDepth = 32

// Remove deletes path and all below it, with few descriptors at any depth. Nothing else may be
// changing the tree.
func Remove(path string) error {
	r := remover{buffer: make([]byte, 16<<10)}
	for {
		hoisted := r.hoisted
		err := r.remove(unix.AT_FDCWD, path, 0)
		if r.hoisted == hoisted || !errors.Is(err, unix.ENOTEMPTY) {
			return err
		}
	}
}

type remover struct {
	buffer  []byte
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
	if !IsFolder(&stat) {
		return unix.Unlinkat(parent, name, 0)
	}
	if stat.Mode&0o700 != 0o700 {
		if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
			return err
		}
	}
	if depth == hoistDepth {
		return r.hoist(parent, name)
	}
	dir, names, err := List(parent, name, r.buffer)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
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

func (r *remover) hoist(parent int, name string) error {
	for {
		r.hoisted++
		err := unix.Renameat(parent, name, r.top, "hoisted-"+strconv.Itoa(r.hoisted))
		taken := errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENOTDIR)
		if !taken {
			return err
		}
	}
}
