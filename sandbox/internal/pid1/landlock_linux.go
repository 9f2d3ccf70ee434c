package pid1

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const (
	accessConnect = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX // to a socket that has a path

	accessRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessWrite  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	accessDevice = accessWrite | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessOfFile = accessDevice | accessConnect | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	accessAll    = accessConnect<<1 - 1
)

// restrictFiles puts the calling thread under Landlock, which repeats what the mounts say and holds
// where they do not reach: /proc, a host file met through a magic link, a socket in a read-only folder.
func restrictFiles(plan *wire.Plan) {
	handled := handledAccess()
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	must("create the Landlock ruleset", errnoOf(0, 0, errno))
	defer unix.Close(int(ruleset))

	allow := func(name string, access uint64) {
		must("add a Landlock rule for "+name, addRule(ruleset, name, access&handled.Handled_access_fs))
	}
	// A rule belongs to an inode. One on /usr would also match the host's own paths to it.
	allow("/", accessRead)
	allow("/dev", accessDevice)
	allow(wire.RuntimePath, accessRead|accessConnect)
	for _, name := range []string{"/tmp", "/dev/shm", wire.HomePath} {
		allow(name, accessAll)
	}
	for _, entry := range plan.Entries {
		if entry.Kind == wire.Writable {
			allow(entry.Path, accessAll)
		}
	}
	must("enter the Landlock domain", errnoOf(unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)))
}

// handledAccess is all that this kernel can restrict.
func handledAccess() unix.LandlockRulesetAttr {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno == 0 && abi < 2 {
		errno = unix.EOPNOTSUPP // without the refer right, no file could move between folders
	}
	mustOr(wire.NoLandlock, "ask for Landlock version 2", errnoOf(0, 0, errno))

	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if abi >= 3 {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= 5 {
		handled.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= 6 {
		handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if abi >= 9 {
		handled.Handled_access_fs |= accessConnect
	}
	return handled
}

func addRule(ruleset uintptr, name string, access uint64) error {
	fd, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if !tree.IsFolder(&stat) {
		access &= accessOfFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	return errnoOf(unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}
