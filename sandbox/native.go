package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
)

// DefaultID is the host user and group of a root server's sandboxes. Debian and systemd give it
// to no account.
const DefaultID = 65530

// Native is the [Executor] that isolates with this machine's Linux kernel: namespaces, Landlock
// and seccomp. On other systems it refuses. The zero value is ready to use.
type Native struct {
	// ID replaces [DefaultID]. Nothing else on the host should run as it.
	ID int
}

var _ Executor = Native{}

// Owner returns the host user and group that commands run as: the caller's own, unless the caller
// is root. Were they root's, chmod u+s inside would leave a setuid-root file outside.
func (n Native) Owner() (uid, gid int) {
	if !isRoot() {
		return os.Geteuid(), os.Getegid()
	}
	id := cmp.Or(n.ID, DefaultID)
	return id, id
}

func isRoot() bool { return os.Geteuid() == 0 }

// Probe implements [Executor] by running a sandbox that does nothing.
func (n Native) Probe(ctx context.Context) error {
	result, err := Run(ctx, n, Spec{Command: []string{"/bin/sh", "-c", ":"}})
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("a shell that does nothing ended with status %d in the sandbox %s", result.ExitCode, result.Message)
	}
	return err
}

// Own implements [Executor]. It refuses a file of another owner that has a second hard link,
// since that name may be one that sandboxes must not write to.
func (n Native) Own(path string) error {
	if !isRoot() {
		return nil
	}
	uid, gid := n.Owner()
	err := tree.Walk(path, func(dir int, name string, stat *unix.Stat_t) error {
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

// RemoveAll removes what an ended sandbox left at path, whatever its modes and however deep its
// folders. It follows no link. A missing path is no error.
func RemoveAll(path string) error {
	if err := tree.Remove(path); err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}
