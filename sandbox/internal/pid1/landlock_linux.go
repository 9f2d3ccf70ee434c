package pid1

import (
	"syscall"
	"unsafe"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// Landlock's rights, from linux/landlock.h. The bits between these are for making and removing files.
const (
	accessExecute   = 1 << 0
	accessWriteFile = 1 << 1
	accessReadFile  = 1 << 2
	accessReadDir   = 1 << 3
	accessRefer     = 1 << 13 // since version 2
	accessTruncate  = 1 << 14 // since version 3
	accessIoctl     = 1 << 15 // since version 5
	accessConnect   = 1 << 16 // since version 9: to a socket that has a path

	scopeSignal = 1 << 1 // since version 6

	accessRead   = accessExecute | accessReadFile | accessReadDir
	accessDevice = accessWriteFile | accessTruncate | accessIoctl
	accessOfFile = accessExecute | accessReadFile | accessDevice | accessConnect
	accessAll    = accessConnect<<1 - 1
)

type landlockRuleset struct{ files, network, scopes uint64 }

// restrictFiles puts the calling thread under Landlock, which repeats what the mounts say and holds
// where they do not reach: /proc, a host file met through a magic link, a socket in a read-only folder.
func restrictFiles(plan *wire.Plan) {
	handled := handledAccess()
	ruleset, _, errno := syscall.Syscall(sysLandlockCreate, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	must("create the Landlock ruleset", errnoOf(0, 0, errno))
	defer syscall.Close(int(ruleset))

	allow := func(name string, access uint64) {
		must("add a Landlock rule for "+name, addRule(ruleset, name, access&handled.files))
	}
	// A rule belongs to an inode. One on /usr would also match the host's own paths to it.
	allow("/", accessRead)
	if plan.WritableRoot {
		allow("/", accessAll)
	}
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
	must("enter the Landlock domain", errnoOf(syscall.Syscall(sysLandlockRestrict, ruleset, 0, 0)))
}

// handledAccess is all that this kernel can restrict.
func handledAccess() landlockRuleset {
	const askVersion = 1
	abi, _, errno := syscall.Syscall(sysLandlockCreate, 0, 0, askVersion)
	if errno == 0 && abi < 2 {
		errno = syscall.EOPNOTSUPP // without the refer right, no file could move between folders
	}
	mustOr(wire.NoLandlock, "ask for Landlock version 2", errnoOf(0, 0, errno))

	handled := landlockRuleset{files: accessRefer<<1 - 1}
	if abi >= 3 {
		handled.files |= accessTruncate
	}
	if abi >= 5 {
		handled.files |= accessIoctl
	}
	if abi >= 6 {
		handled.scopes = scopeSignal
	}
	if abi >= 9 {
		handled.files |= accessConnect
	}
	return handled
}

func addRule(ruleset uintptr, name string, access uint64) error {
	fd, err := syscall.Open(name, oPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		return err
	}
	if !tree.IsFolder(&stat) {
		access &= accessOfFile
	}
	const pathBeneath = 1
	rule := struct {
		access uint64
		parent int32
	}{access, int32(fd)}
	return errnoOf(syscall.Syscall6(sysLandlockAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}
