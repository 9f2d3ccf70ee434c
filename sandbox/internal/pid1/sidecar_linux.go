package pid1

import (
	"strconv"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// startSidecars starts this program once more for each sidecar, as the first process of a sandbox inside this one.
// Only a descendant can share the network: joining it later would take rights that an ordinary user lacks.
func startSidecars(plan *wire.Plan) {
	const none = ^uintptr(0)
	for _, sidecar := range plan.Sidecars {
		var own []uintptr
		for i := range sidecar.Count {
			own = append(own, uintptr(sidecar.FirstFD+i))
		}
		own[wire.StdinFD-wire.ControlFD] = none
		_, err := syscall.ForkExec("/proc/self/fd/"+strconv.Itoa(wire.BinaryFD), []string{"bailey-sidecar"}, &syscall.ProcAttr{
			Env:   syscall.Environ(),
			Files: append([]uintptr{0, 1, own[wire.StderrFD-wire.ControlFD]}, own...),
			Sys:   &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC},
		})
		must("start a sidecar", err)
		for _, fd := range own {
			if fd != none {
				syscall.Close(int(fd))
			}
		}
	}
}
