package rig

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
)

// Reserve returns a loopback address that no other test is given, even while nothing listens on it.
// Linux lets a listener share its port with a socket that is only bound.
func Reserve(t testing.TB) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Close(socket) })
	shareErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	address, err := syscall.Getsockname(socket)
	if err = errors.Join(shareErr, bindErr, err); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", address.(*syscall.SockaddrInet4).Port)
}
