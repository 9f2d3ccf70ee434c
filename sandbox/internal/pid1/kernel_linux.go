package pid1

import (
	"syscall"
	"unsafe"
)

// This file is the part of the kernel's interface that package syscall lacks. The package
// documentation says why golang.org/x/sys/unix cannot supply it.

// These calls have the same numbers on amd64 and arm64.
const (
	sysOpenTree         = 428
	sysMoveMount        = 429
	sysCloseRange       = 436
	sysMountSetattr     = 442
	sysLandlockCreate   = 444
	sysLandlockAddRule  = 445
	sysLandlockRestrict = 446
)

const (
	oPath           = 0x200000
	rlimitNproc     = 6
	prSetNoNewPrivs = 38

	mountReadOnly = 0x1
	mountNoSuid   = 0x2
	mountNoDev    = 0x4
	mountNoExec   = 0x8

	atCwd       = ^uintptr(99) // -100
	atEmptyPath = 0x1000
	atRecursive = 0x8000
)

func errnoOf(_, _ uintptr, errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// cString takes a path, which never holds a NUL.
func cString(s string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(s), 0)[0]) }

func prctl(option, value uintptr) error {
	return errnoOf(syscall.Syscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0))
}

// closeOnExecFrom marks every descriptor from first up.
func closeOnExecFrom(first uintptr) error {
	const last, closeOnExec = 1<<32 - 1, 0x4
	return errnoOf(syscall.Syscall(sysCloseRange, first, last, closeOnExec))
}

// resetSignal restores the default action. It fails only for SIGKILL and SIGSTOP.
func resetSignal(signal syscall.Signal) {
	var action [4]uint64
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
}

// cloneMount returns a detached copy of the mounts at and below source.
func cloneMount(source string) (int, error) {
	const clone = 0x1
	fd, _, errno := syscall.Syscall(sysOpenTree, atCwd, uintptr(cString(source)), clone|syscall.O_CLOEXEC|atRecursive)
	return int(fd), errnoOf(0, 0, errno)
}

func moveMount(mount int, target string) error {
	const fromEmptyPath, toSymlinks = 0x4, 0x10
	return errnoOf(syscall.Syscall6(sysMoveMount, uintptr(mount), uintptr(cString("")), atCwd, uintptr(cString(target)), fromEmptyPath|toSymlinks, 0))
}

// restrictMount adds attributes to a mount, and makes it private.
func restrictMount(dir uintptr, name string, flags uintptr, attributes uint64) error {
	change := struct{ set, clear, propagation, userns uint64 }{set: attributes, propagation: syscall.MS_PRIVATE}
	return errnoOf(syscall.Syscall6(sysMountSetattr, dir, uintptr(cString(name)), flags, uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change), 0))
}

// clearCapabilities empties the calling thread's effective, permitted and inheritable sets.
func clearCapabilities() error {
	const version3 = 0x20080522
	header, none := [2]uint32{version3, 0}, [6]uint32{}
	return errnoOf(syscall.Syscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0))
}

// loadFilter puts the calling thread under a seccomp program.
func loadFilter(program []byte) error {
	const modeFilter = 2
	filter := syscall.SockFprog{Len: uint16(len(program) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&program[0]))}
	return errnoOf(syscall.Syscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, uintptr(unsafe.Pointer(&filter))))
}

func setInterfaceFlags(socket int, name string, flags uint16) error {
	var request struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}
	copy(request.name[:], name)
	request.flags = flags
	return errnoOf(syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))))
}
