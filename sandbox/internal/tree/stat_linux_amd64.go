package tree

import (
	"syscall"
	"unsafe"
)

// fstatat is the call that package syscall exports only on newer architectures.
func fstatat(dir int, name string, stat *syscall.Stat_t, flags int) error {
	path, err := syscall.BytePtrFromString(name)
	if err != nil {
		return err
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(stat)), uintptr(flags), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
