// Package owner keeps a forge's files to one user, since what another writes there may be closed to the first.
package owner

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"
)

// Of returns the ID of a file's owner.
func Of(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// Name is a user's name, or the ID of one who has none.
func Name(uid int) string {
	found, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return strconv.Itoa(uid)
	}
	return found.Username
}

// Check refuses a data directory if one of the named files in it is not the caller's, or if it is another's and
// closed to the caller. Any may be missing. A volume may well belong to one user and be used by another.
func Check(caller int, dir string, names ...string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrPermission) {
		return closedAbove(caller, dir)
	}
	if err == nil && Of(info) != caller && unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK|unix.X_OK, unix.AT_EACCESS) != nil {
		return notYours(caller, dir, dir, info)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && Of(info) != caller {
			return notYours(caller, dir, path, info)
		}
	}
	return nil
}

func notYours(caller int, dir, path string, info fs.FileInfo) error {
	chown := shellquote.Join("sudo", "chown", "-R", Name(caller), dir+"/") // the slash follows a link
	return fault.New(fault.Denied, "%s belongs to the user %s, and you are %s", path, Name(Of(info)), Name(caller)).
		Hint("run this as %s; or, if the forge is to run as %s: %s", Name(Of(info)), Name(caller), chown)
}

// closedAbove advises no chown, since a folder above may hold much else.
func closedAbove(caller int, dir string) error {
	for above := filepath.Dir(dir); above != filepath.Dir(above); above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && Of(info) != caller {
			return fault.New(fault.Denied, "%s is inside %s, which belongs to the user %s and is closed to %s", dir, above, Name(Of(info)), Name(caller)).
				Hint("run this as %s, or let others pass: sudo chmod o+x %s", Name(Of(info)), shellquote.Join(above))
		} else if err == nil {
			break
		}
	}
	return nil
}
