package pid1

import (
	"bytes"
	"errors"
	"path"
	"runtime"
	"syscall"

	"github.com/bailey-forge/bailey/sandbox/internal/seccomp"
	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// processSlack is how far past its limit a command can fork before the kernel refuses. It covers
// this process's threads, and lets the watch see that the limit was passed.
const processSlack = 32

// A launcher is the thread that forks the command.
//
// Capabilities, Landlock and seccomp belong to a thread. This one takes them on, forks and, unless guests may follow, ends.
// The others stay outside those restrictions, and can measure folders that the command has locked.
type launcher struct {
	plan   chan *wire.Plan
	pid    chan int
	guests chan int // the socket of each
}

// newLauncher begins at once, so that the kernel compiles the filter while the root is being built.
func newLauncher() launcher {
	l := launcher{make(chan *wire.Plan), make(chan int), make(chan int)}
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		mustOr(wire.Forbidden, "drop capabilities", dropCapabilities())
		must("set no_new_privs", prctl(prSetNoNewPrivs, 1))
		mustOr(wire.NoSeccomp, "load the seccomp filter", restrictCalls())
		plan := <-l.plan
		restrictFiles(plan)
		l.pid <- forkExec(plan)
		if len(plan.Guest) > 0 {
			l.forkGuests(plan)
		}
	}()
	return l
}

// start returns the command's process ID.
func (l launcher) start(plan *wire.Plan) int {
	lowerLimit(syscall.RLIMIT_CORE, 0)
	lowerLimit(syscall.RLIMIT_FSIZE, uint64(max(plan.Disk, plan.Temp)))

	restore := limitProcesses(plan)
	l.plan <- plan
	pid := <-l.pid
	restore()
	// With no reader left, the server's writes to the command's input fail rather than block.
	if plan.Stdin {
		syscall.Close(wire.StdinFD)
	}
	return pid
}

// limitProcesses drops only the soft limit, so that this process can have it back: a Go program crashes when it
// cannot make a thread. Seccomp keeps the command from raising it.
func limitProcesses(plan *wire.Plan) (restore func()) {
	var own syscall.Rlimit
	must("read the process limit", syscall.Getrlimit(rlimitNproc, &own))
	must("limit processes", syscall.Setrlimit(rlimitNproc, &syscall.Rlimit{Cur: min(uint64(plan.Processes)+processSlack, own.Max), Max: own.Max}))
	return func() { must("restore the process limit", syscall.Setrlimit(rlimitNproc, &own)) }
}

func lowerLimit(resource int, value uint64) {
	var limit syscall.Rlimit
	must("read a resource limit", syscall.Getrlimit(resource, &limit))
	value = min(value, limit.Max)
	must("set a resource limit", syscall.Setrlimit(resource, &syscall.Rlimit{Cur: value, Max: value}))
}

// dropCapabilities empties every set. The ambient set follows the permitted one.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := prctl(syscall.PR_CAPBSET_DROP, capability); errors.Is(err, syscall.EINVAL) {
			break // past the last one that this kernel knows
		} else if err != nil {
			return err
		}
	}
	return clearCapabilities()
}

func restrictCalls() error {
	program := seccomp.Program(runtime.GOARCH)
	if program == nil {
		return syscall.ENOSYS
	}
	return loadFilter(program)
}

func forkExec(plan *wire.Plan) int {
	stdin := wire.StdinFD
	if !plan.Stdin {
		// Not an empty pipe: ripgrep and others read a pipe in place of the files.
		var err error
		stdin, err = syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		must("open /dev/null", err)
	}
	must("enter "+wire.WorkspacePath, enterWorkspace())
	program, err := lookPath(plan.Command[0], plan.Env)
	mustOr(wire.NotFound, "find the command", err)
	pid, err := syscall.ForkExec(program, plan.Command, &syscall.ProcAttr{
		Env:   plan.Env,
		Files: []uintptr{uintptr(stdin), wire.StdoutFD, wire.StderrFD},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	mustOr(wire.NotStarted, "start the command", err)
	return pid
}

// enterWorkspace restores the folder's permissions if an earlier command removed them.
func enterWorkspace() error {
	err := syscall.Chdir(wire.WorkspacePath)
	if errors.Is(err, syscall.EACCES) {
		return errors.Join(syscall.Chmod(wire.WorkspacePath, 0o755), syscall.Chdir(wire.WorkspacePath))
	}
	return err
}

// lookPath finds a program as a shell does. Failing an executable one, it returns a file that is
// not, so that exec can say so.
func lookPath(name string, env []string) (string, error) {
	const mayExecute = 1
	var stat syscall.Stat_t
	if path.Base(name) != name {
		return name, syscall.Stat(name, &stat)
	}
	var folders []byte
	var found string
	for _, pair := range env {
		if value, ok := bytes.CutPrefix([]byte(pair), []byte("PATH=")); ok {
			folders = value
		}
	}
	for folder := range bytes.SplitSeq(folders, []byte(":")) {
		file := path.Join(string(folder), name)
		if syscall.Stat(file, &stat) != nil || tree.IsFolder(&stat) {
			continue
		}
		if syscall.Access(file, mayExecute) == nil {
			return file, nil
		}
		found = file
	}
	if found == "" {
		return "", syscall.ENOENT
	}
	return found, nil
}
