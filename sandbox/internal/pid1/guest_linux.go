package pid1

import (
	"sync"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// admitting is held while a guest starts, and for good once the command has ended, so that none outlives it.
var admitting sync.Mutex

// admit starts the plan's guest, and returns the other end of its standard input and output.
// It returns nothing if it cannot, since that must not end the sandbox.
func (l launcher) admit(plan *wire.Plan) []int {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(pair[1])
	admitting.Lock()
	defer admitting.Unlock()
	defer limitProcesses(plan)()
	l.guests <- pair[1]
	if <-l.pid == 0 {
		syscall.Close(pair[0])
		return nil
	}
	return pair[:1]
}

// forkGuests keeps the launcher's thread, because only its children share the command's Landlock domain,
// and so may signal the command's processes.
func (l launcher) forkGuests(plan *wire.Plan) {
	for socket := range l.guests {
		pid, _ := syscall.ForkExec(plan.Guest[0], plan.Guest, &syscall.ProcAttr{ // 0 on failure
			Env:   plan.Env,
			Files: []uintptr{uintptr(socket), uintptr(socket), wire.StderrFD},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
		l.pid <- pid
	}
}

// newSocket returns a TCP socket of the sandbox's network for the server to connect, or nothing.
func newSocket(family int) []int {
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return []int{fd}
}
