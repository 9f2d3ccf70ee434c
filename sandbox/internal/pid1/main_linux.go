package pid1

import (
	"errors"
	"math"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

func init() {
	if _, marked := syscall.Getenv(wire.Marker); !marked {
		return
	}
	if unix.Getpid() != 1 {
		panic(wire.Marker + " is set outside a new sandbox; unset it")
	}
	run()
}

// run does not return.
func run() {
	// Whatever the server itself inherited must not reach the command.
	must("close inherited descriptors", unix.CloseRange(wire.ControlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
	ignoreSignals()
	plan := readPlan()

	unix.Umask(0o022)
	buildRoot(plan)
	listeners := listen(plan)
	sealRoot()
	// If the host runs out of memory, sandboxes go first.
	must("volunteer for the OOM killer", writeFile("/proc/self/oom_score_adj", "1000"))
	must("forbid nested user namespaces", writeFile("/proc/sys/user/max_user_namespaces", "0"))
	must("turn off dumping", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))

	watch := newWatch(plan)
	command := startCommand(plan)
	send(wire.Report{Kind: wire.Started}, listeners...)
	for _, fd := range listeners {
		unix.Close(fd)
	}
	go obey()
	go watch.poll()

	status := reapUntil(command)
	end(status, watch.atExit(status))
}

func readPlan() *wire.Plan {
	var plan wire.Plan
	data, err := readAll(wire.PlanFD)
	must("read the plan", err)
	must("read the plan", wire.Decode(data, &plan))
	return &plan
}

// ignoreSignals removes the Go runtime's handlers. From inside, the kernel gives a first process
// only the signals that it handles. This also keeps the command from inheriting an ignored signal,
// as under nohup.
func ignoreSignals() {
	var defaultAction [4]uint64
	const lastSignal, maskSize = 64, 8
	for signal := unix.Signal(1); signal <= lastSignal; signal++ {
		if signal != unix.SIGURG { // the runtime's own, and harmless
			// This fails only for SIGKILL and SIGSTOP.
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
		}
	}
}

// obey follows the server's orders, and ends the sandbox when the server is gone. Pdeathsig would
// also end it when one of the server's threads exits.
func obey() {
	for order := make([]byte, 1); ; {
		n, err := unix.Read(wire.ControlFD, order)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case n <= 0:
			syscall.Exit(1)
		case order[0] == wire.Freeze:
			freeze()
		case order[0] == wire.Thaw:
			signalAll(unix.SIGCONT)
		}
		send(wire.Report{Kind: wire.Obeyed})
	}
}

func reapUntil(command int) unix.WaitStatus {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if pid == command {
			return status
		}
		if !errors.Is(err, unix.EINTR) {
			must("wait for the command", err)
		}
	}
}

func signalAll(signal unix.Signal) {
	if err := unix.Kill(-1, signal); !errors.Is(err, unix.ESRCH) {
		must("signal all processes", err)
	}
}

// ending is locked by the first goroutine that ends the sandbox, and never unlocked.
var ending sync.Mutex

func exit(last wire.Report) {
	ending.Lock()
	send(last)
	syscall.Exit(0)
}

func end(status unix.WaitStatus, limit string) {
	exit(wire.Report{Kind: wire.Ended, Number: int64(status), Text: limit})
}

func send(report wire.Report, fds ...int) {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	if unix.Sendmsg(wire.ControlFD, wire.Encode(&report), rights, nil, unix.MSG_NOSIGNAL) != nil {
		syscall.Exit(1)
	}
}

// must ends the sandbox on any error: there is no lesser isolation to fall back to.
func must(doing string, err error) { mustOr(wire.Failed, doing, err) }

func mustOr(kind wire.ReportKind, doing string, err error) {
	if err == nil {
		return
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		doing, errno = doing+": "+err.Error(), unix.EINVAL
	}
	const longest = 1024
	exit(wire.Report{Kind: kind, Number: int64(errno), Text: doing[:min(len(doing), longest)]})
}
