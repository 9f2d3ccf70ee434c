package tree

import (
	"errors"
	"strconv"
	"syscall"
)

// WorkingFolder stands for the process's own where an open folder is asked for.
const WorkingFolder = -100

const symlinkNoFollow = 0x100

// ErrTooDeep ends a walk that passes MaxDepth.
var ErrTooDeep = errors.New("folders nest more than " + strconv.Itoa(MaxDepth) + " deep")

// A Visitor sees the entry called name in the open folder dir.
type Visitor func(dir int, name string, stat *syscall.Stat_t) error

// Walk visits path and all below it. It passes over entries that vanish meanwhile, and the content
// of folders that it may not read.
func Walk(path string, visit Visitor) error {
	w := walker{visit: visit, buffer: make([]byte, 16<<10)}
	return w.walk(WorkingFolder, path, 0)
}

type walker struct {
	visit  Visitor
	buffer []byte
	stat   syscall.Stat_t
}

func (w *walker) walk(parent int, name string, depth int) error {
	if err := fstatat(parent, name, &w.stat, symlinkNoFollow); err != nil {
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
	defer syscall.Close(dir)
	for _, child := range names {
		if err := w.walk(dir, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func outOfReach(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.EACCES)
}

// IsFolder reports whether stat describes a folder.
func IsFolder(stat *syscall.Stat_t) bool { return stat.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// List opens a folder and reads its names through buffer. The caller closes dir.
func List(parent int, name string, buffer []byte) (dir int, names []string, err error) {
	dir, err = syscall.Openat(parent, name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return -1, nil, err
	}
	for {
		n, err := syscall.ReadDirent(dir, buffer)
		if err != nil {
			syscall.Close(dir)
			return -1, nil, err
		}
		if n == 0 {
			return dir, names, nil
		}
		_, _, names = syscall.ParseDirent(buffer[:n], -1, names)
	}
}
