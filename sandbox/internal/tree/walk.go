// Package tree walks and removes folders whose content is hostile. It works through descriptors,
// so it follows no link and no path grows too long.
//
// Package pid1 imports it, so it must not import os or fmt.
package tree

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// MaxDepth bounds a walk, which holds a descriptor for each level.
const MaxDepth = 512

// ErrTooDeep ends a walk that passes MaxDepth.
var ErrTooDeep = errors.New("folders nest more than " + strconv.Itoa(MaxDepth) + " deep")

// A Visitor sees the entry called name in the open folder dir.
type Visitor func(dir int, name string, stat *unix.Stat_t) error

// Walk visits path and all below it. It passes over entries that vanish meanwhile, and the content
// of folders that it may not read.
func Walk(path string, visit Visitor) error {
	w := walker{visit: visit, buffer: make([]byte, 16<<10)}
	return w.walk(unix.AT_FDCWD, path, 0)
}

type walker struct {
	visit  Visitor
	buffer []byte
	stat   unix.Stat_t
}

func (w *walker) walk(parent int, name string, depth int) error {
	if err := unix.Fstatat(parent, name, &w.stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		if depth > 0 && outOfReach(err) {
			return nil
		}
		return err
	}
	if err := w.visit(parent, name, &w.stat); err != nil || !IsFolder(&w.stat) {
		return err
	}
	if depth > MaxDepth {
		return ErrTooDeep
	}
	dir, names, err := List(parent, name, w.buffer)
	if outOfReach(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(dir)
	for _, child := range names {
		if err := w.walk(dir, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func outOfReach(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES)
}

// IsFolder reports whether stat describes a folder.
func IsFolder(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }

// List opens a folder and reads its names through buffer. The caller closes dir.
func List(parent int, name string, buffer []byte) (dir int, names []string, err error) {
	dir, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, nil, err
	}
	for {
		n, err := unix.ReadDirent(dir, buffer)
		if err != nil {
			unix.Close(dir)
			return -1, nil, err
		}
		if n == 0 {
			return dir, names, nil
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}
