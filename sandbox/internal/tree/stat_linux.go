//go:build !amd64

package tree

import "syscall"

var fstatat = syscall.Fstatat
