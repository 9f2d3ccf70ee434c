package pid1

import (
	"errors"
	"path"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox/internal/seccomp"
	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// processSlack is how far past its limit a command can fork before the kernel refuses. It covers
// this process's threads, and lets the watch see that the limit was passed.
const processSlack = 32

// startCommand returns the command's process ID.
//
// Capabilities, Landlock and seccomp belong to a thread. One thread takes them on, forks and ends.
// The others stay outside those walls, and can measure folders that the command has locked.
func startCommand(plan *wire.Plan) int {
	lowerLimit(unix.RLIMIT_CORE, 0)
	lowerLimit(unix.RLIMIT_FSIZE, uint64(max(plan.Disk, plan.Temp)))

	// Only the soft limit drops, so that this process can have it back: a Go program crashes when it
	// cannot make a thread. Seccomp keeps the command from raising it.
	var own unix.Rlimit
	must("read the process limit", unix.Getrlimit(unix.RLIMIT_NPROC, &own))
	must("limit processes", unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(uint64(plan.Processes)+processSlack, own.Max), Max: own.Max}))

	started := make(chan int)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		must("drop capabilities", dropCapabilities())
		must("set no_new_privs", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		restrictFiles(plan)
		mustOr(wire.NoSeccomp, "load the seccomp filter", restrictCalls())
		started <- forkExec(plan)
	}()
	pid := <-started
	must("restore the process limit", unix.Setrlimit(unix.RLIMIT_NPROC, &own))
	// With no reader left, the server's writes to the command's input fail rather than block.
	if plan.Stdin {
		unix.Close(wire.StdinFD)
	}
	return pid
}

func lowerLimit(resource int, value uint64) {
	var limit unix.Rlimit
	must("read a resource limit", unix.Getrlimit(resource, &limit))
	value = min(value, limit.Max)
	must("set a resource limit", unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value}))
}

// dropCapabilities empties every set. The ambient set follows the permitted one.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last one that this kernel knows
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

func restrictCalls() error {
	program := seccomp.Program(runtime.GOARCH)
	if program == nil {
		return unix.ENOSYS
	}
	filter := unix.SockFprog{Len: uint16(len(program) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	return errnoOf(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))))
}

func forkExec(plan *wire.Plan) int {
	stdin := wire.StdinFD
	if !plan.Stdin {
		// Not an empty pipe: ripgrep and others read a pipe in place of the files.
		var err error
		stdin, err = unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		must("open /dev/null", err)
	}
	must("enter "+wire.WorkspacePath, unix.Chdir(wire.WorkspacePath))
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

// lookPath finds a program as a shell does. Failing an executable one, it returns a file that is
// not, so that exec can say so.
func lookPath(name string, env []string) (string, error) {
	var stat unix.Stat_t
	if strings.Contains(name, "/") {
		return name, unix.Stat(name, &stat)
	}
	var folders, found string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			folders = value
		}
	}
	for folder := range strings.SplitSeq(folders, ":") {
		file := path.Join(folder, name)
		if unix.Stat(file, &stat) != nil || tree.IsFolder(&stat) {
			continue
		}
		if unix.Access(file, unix.X_OK) == nil {
			return file, nil
		}
		found = file
	}
	if found == "" {
		return "", unix.ENOENT
	}
	return found, nil
}
