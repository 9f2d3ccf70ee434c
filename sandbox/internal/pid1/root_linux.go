package pid1

import (
	"errors"
	"path"
	"strconv"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const (
	hostRoot = "/.host" // the host's files, while the root is being built
	staging  = "/dev"   // where the root is mounted at first: any folder that every host has
	inert    = syscall.MS_NOSUID | syscall.MS_NODEV

	writable = mountNoSuid | mountNoDev
	readOnly = writable | mountReadOnly
	device   = mountNoSuid | mountNoExec | mountReadOnly
)

// buildRoot replaces the host's file system with a tmpfs or an image, which holds the plan's entries.
func buildRoot(plan *wire.Plan) {
	// Where a security module lets namespaces be made but not used, this is the first call to fail.
	mustOr(wire.Forbidden, "make mounts private", syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	entries := plan.Entries
	if entries[0].Kind == wire.Image {
		enterImage(plan)
		entries = entries[1:]
	} else {
		mustOr(wire.Forbidden, "mount the root", syscall.Mount("tmpfs", staging, "tmpfs", inert, "mode=755"))
		pivot(staging)
		must("mount /tmp", mountNew("tmpfs", "/tmp", inert, tempOptions(plan)))
	}
	mustOr(wire.Forbidden, "mount /proc", mountNew("proc", "/proc", inert|syscall.MS_NOEXEC, ""))
	buildDev()
	buildTemp(plan)
	must("make "+wire.WorkspacePath, create(wire.WorkspacePath, true))
	for _, entry := range entries {
		must("set up "+entry.Path, createEntry(entry))
	}
}

// pivot makes a mount the root, and leaves the host's files at hostRoot.
func pivot(root string) {
	must("make "+hostRoot, syscall.Mkdir(root+hostRoot, 0o700))
	mustOr(wire.Forbidden, "pivot_root", syscall.PivotRoot(root, root+hostRoot))
	must("enter the root", syscall.Chdir("/"))
}

// sealRoot ends the building, and drops the host's file system.
func sealRoot(plan *wire.Plan) {
	must("detach the host's files", syscall.Unmount(hostRoot, syscall.MNT_DETACH))
	must("remove "+hostRoot, syscall.Rmdir(hostRoot))
	if plan.Entries[0].Kind == wire.Image {
		finishImage(plan)
	}
	if plan.WritableRoot {
		// Landlock cannot allow writing to the root and forbid it below.
		must("make /proc read-only", restrictMount(atCwd, "/proc", 0, readOnly))
	} else {
		must("make the root read-only", restrictMount(atCwd, "/", 0, readOnly))
	}
}

func buildDev() {
	for _, name := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		must("set up "+name, bind(hostRoot+name, name, device))
	}
	must("mount /dev/pts", mountNew("devpts", "/dev/pts", syscall.MS_NOSUID|syscall.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620,max=128"))
	for name, target := range map[string]string{
		"/dev/ptmx": "pts/ptmx", "/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	} {
		must("set up "+name, syscall.Symlink(target, name))
	}
}

func tempOptions(plan *wire.Plan) string {
	const bytesPerFile, spareFiles = 4096, 16
	return "size=" + strconv.FormatInt(plan.Temp, 10) + ",nr_inodes=" + strconv.FormatInt(plan.Temp/bytesPerFile+spareFiles, 10)
}

// buildTemp carves all temporary folders from the tmpfs at /tmp, so that they share its size. Its own top
// ends up beneath /tmp, out of sight.
func buildTemp(plan *wire.Plan) {
	carve := func(target string, mode uint32) {
		source := "/tmp/" + path.Base(target)
		must("set up "+target, syscall.Mkdir(source, mode))
		must("set up "+target, syscall.Chmod(source, mode))
		must("set up "+target, bind(source, target, writable))
	}
	if plan.TempHome {
		carve(wire.HomePath, 0o700)
	}
	carve("/dev/shm", 0o1777)
	carve("/tmp", 0o1777)
}

func createEntry(entry wire.Entry) error {
	switch entry.Kind {
	case wire.ReadOnly:
		return mountHostPath(entry, readOnly)
	case wire.System:
		if err := mountHostPath(entry, readOnly); !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.EACCES) {
			return err
		}
		return nil
	case wire.Writable:
		return mountHostPath(entry, writable)
	case wire.Binary:
		return mountBinary(entry)
	case wire.Hidden:
		return hide(entry.Path)
	case wire.Fallback:
		return nil // see finishImage
	}
	if err := create(path.Dir(entry.Path), true); err != nil {
		return err
	}
	if entry.Kind == wire.Link {
		return syscall.Symlink(entry.Source, entry.Path)
	}
	if err := writeFile(entry.Path, entry.Source); err != nil || entry.Kind != wire.Script {
		return err
	}
	return syscall.Chmod(entry.Path, 0o555)
}

func mountHostPath(entry wire.Entry, attributes uint64) error {
	if entry.FD != 0 {
		return attach(int(entry.FD), entry.Path, attributes)
	}
	return bind(hostRoot+entry.Source, entry.Path, attributes)
}

// mountBinary mounts the file that this process runs. One that has lost its name, as in an upgrade,
// cannot be mounted and is copied.
func mountBinary(entry wire.Entry) error {
	var running, shown syscall.Stat_t
	if err := syscall.Fstat(wire.BinaryFD, &running); err != nil {
		return err
	}
	if entry.Source != "" && mountHostPath(entry, readOnly) == nil {
		if syscall.Stat(entry.Path, &shown) == nil && shown.Dev == running.Dev && shown.Ino == running.Ino {
			return nil
		}
		if err := syscall.Unmount(entry.Path, syscall.MNT_DETACH); err != nil {
			return err
		}
	}
	if err := create(entry.Path, false); err != nil {
		return err
	}
	fd, err := syscall.Open(entry.Path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	for offset := int64(0); offset < running.Size; {
		if n, err := syscall.Sendfile(fd, wire.BinaryFD, &offset, int(running.Size-offset)); n <= 0 {
			return errors.Join(err, syscall.EIO)
		}
	}
	return syscall.Fchmod(fd, 0o555)
}

func hide(name string) error {
	var stat syscall.Stat_t
	switch err := syscall.Stat(name, &stat); {
	case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.ENOENT):
		return nil // the command has fewer rights still, so it cannot get there either
	case err != nil:
		return err
	case tree.IsFolder(&stat):
		return syscall.Mount("tmpfs", name, "tmpfs", inert|syscall.MS_RDONLY, "mode=555")
	}
	return bind("/dev/null", name, device)
}

func mountNew(kind, target string, flags uintptr, options string) error {
	if err := create(target, true); err != nil {
		return err
	}
	return syscall.Mount(kind, target, kind, flags, options)
}

func bind(source, target string, attributes uint64) error {
	mount, err := cloneMount(source)
	if err != nil {
		return err
	}
	return attach(mount, target, attributes)
}

// attach puts a detached mount at target, and closes it. The attributes reach every mount below it.
func attach(mount int, target string, attributes uint64) error {
	defer syscall.Close(mount)
	var stat syscall.Stat_t
	if err := syscall.Fstat(mount, &stat); err != nil {
		return err
	}
	if err := create(target, tree.IsFolder(&stat)); err != nil {
		return err
	}
	if err := moveMount(mount, target); err != nil {
		return err
	}
	// Until it is private, a mount that the server cloned passes mounts on to the host's original.
	return restrictMount(uintptr(mount), "", atEmptyPath|atRecursive, attributes)
}
