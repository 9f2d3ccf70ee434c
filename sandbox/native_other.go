//go:build !linux

package sandbox

import (
	"context"
	"runtime"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Start implements [Executor]. It always refuses on this system.
func (Native) Start(context.Context, Spec) (Process, error) {
	return nil, fault.New(fault.Conflict, "runs need the Linux sandbox, and this server runs on %s", runtime.GOOS).
		Hint("serve from a Linux host or virtual machine; the rest of the forge works here")
}

// Own implements [Executor]. No sandbox runs on this system, so it has nothing to do.
func (Native) Own(string) error { return nil }
