//go:build !linux

package inside

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
