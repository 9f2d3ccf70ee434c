package pid1

import (
	"errors"
	"sync"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

func init() {
	if _, marked := syscall.Getenv(wire.Marker); !marked {
		return
	}
	if syscall.Getpid() != 1 {
		panic(wire.Marker + " is set outside a new sandbox; unset it")
	}
	run()
}

// run does not return.
func run() {
	// Whatever the server itself inherited must not reach the command.
	must("close inherited descriptors", closeOnExecFrom(wire.ControlFD))
	// If the host runs out of memory, sandboxes go first.
	must("volunteer for the OOM killer", writeFile("/proc/self/oom_score_adj", "1000"))
	plan := readPlan()
	if plan.AsRoot {
		mustOr(wire.Forbidden, "stop being root", leaveRoot())
	}
	startSidecars(plan)
	launcher := newLauncher()
	ignoreSignals()

	syscall.Umask(0o022)
	buildRoot(plan)
	listeners := listen(plan)
	must("forbid nested user namespaces", writeFile("/proc/sys/user/max_user_namespaces", "0"))
	sealRoot(plan)
	must("turn off dumping", prctl(syscall.PR_SET_DUMPABLE, 0))

	watch := newWatch(plan)
	command := make(chan int, 1)
	begin := func() { command <- launcher.start(plan) }
	if len(plan.Sidecars) == 0 {
		begin()
	}
	send(wire.Report{Kind: wire.Started}, listeners...)
	for _, fd := range listeners {
		syscall.Close(fd)
	}
	go serveOrders(plan, launcher, begin)
	go watch.poll()

	status := reapUntil(<-command)
	limit := watch.atExit(status)
	admitting.Lock()
	signalAll(syscall.SIGKILL)
	reapAll()
	exit(wire.Report{Kind: wire.Exited, Number: int64(status), Text: limit})
}

func readPlan() *wire.Plan {
	var plan wire.Plan
	data, err := readAll(wire.PlanFD)
	must("read the plan", err)
	must("read the plan", wire.Decode(data, &plan))
	return &plan
}

// leaveRoot changes every thread. The capabilities stay, since no user here is root to the kernel.
func leaveRoot() error {
	const id = wire.InsideID
	if err := syscall.Setgroups(nil); err != nil {
		return err
	}
	if err := syscall.Setresgid(id, id, id); err != nil {
		return err
	}
	return syscall.Setresuid(id, id, id)
}

// ignoreSignals removes the Go runtime's handlers. From inside, the kernel gives a first process
// only the signals that it handles. This also keeps the command from inheriting an ignored signal,
// as under nohup.
func ignoreSignals() {
	const lastSignal = 64
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		if signal != syscall.SIGURG { // the runtime's own, and harmless
			resetSignal(signal)
		}
	}
}

// serveOrders carries out the server's orders, and ends the sandbox when the server is gone. Pdeathsig would
// also end it when one of the server's threads exits.
func serveOrders(plan *wire.Plan, l launcher, begin func()) {
	for order, begun := make([]byte, 1), len(plan.Sidecars) == 0; ; {
		var sockets []int
		n, err := syscall.Read(wire.ControlFD, order)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case n <= 0:
			syscall.Exit(1)
		case order[0] == wire.Freeze:
			freeze()
		case order[0] == wire.Thaw:
			signalAll(syscall.SIGCONT)
		case order[0] == wire.Begin:
			begin()
			begun = true
		case !begun: // a sidecar's port must not pass for the command's
		case order[0] == wire.Enter && len(plan.Guest) > 0:
			sockets = l.admit(plan)
		case order[0] == wire.Socket4:
			sockets = newSocket(syscall.AF_INET)
		case order[0] == wire.Socket6:
			sockets = newSocket(syscall.AF_INET6)
		}
		send(wire.Report{Kind: wire.Acknowledged}, sockets...)
		for _, fd := range sockets {
			syscall.Close(fd)
		}
	}
}

func reapUntil(command int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if pid == command {
			return status
		}
		if !errors.Is(err, syscall.EINTR) {
			must("wait for the command", err)
		}
	}
}

// reapAll returns when this is the only process. Every other is its child by then, or a child's descendant.
func reapAll() {
	for {
		if _, err := syscall.Wait4(-1, nil, syscall.WALL, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

func signalAll(signal syscall.Signal) {
	if err := syscall.Kill(-1, signal); !errors.Is(err, syscall.ESRCH) {
		must("signal all processes", err)
	}
}

// ending is locked by the first goroutine that ends the sandbox, and never unlocked.
var ending sync.Mutex

func exit(last wire.Report) {
	ending.Lock()
	// The server need not wait for the kernel to take the namespaces apart to see the output end.
	for _, fd := range []int{syscall.Stderr, wire.StdoutFD, wire.StderrFD} {
		syscall.Close(fd)
	}
	send(last)
	syscall.Exit(0)
}

func send(report wire.Report, fds ...int) {
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	if syscall.Sendmsg(wire.ControlFD, wire.Encode(&report), rights, nil, syscall.MSG_NOSIGNAL) != nil {
		syscall.Exit(1)
	}
}

// must ends the sandbox on any error: there is no lesser isolation to fall back to.
func must(doing string, err error) { mustOr(wire.Failed, doing, err) }

func mustOr(kind wire.ReportKind, doing string, err error) {
	if err == nil {
		return
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		doing, errno = doing+": "+err.Error(), syscall.EINVAL
	}
	const longest = 1024
	exit(wire.Report{Kind: kind, Number: int64(errno), Text: doing[:min(len(doing), longest)]})
}
