package sandbox

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// lingerer leaves a daemon that holds a lock for as long as it lives.
const lingerer = `exec 9>lock; flock 9; (trap '' TERM HUP; setsid sleep 60 >/dev/null 2>&1 &); echo ready; `

func locked(t *testing.T, workspace string) bool {
	t.Helper()
	file, err := os.Open(workspace + "/lock")
	check(t, err)
	defer file.Close()
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return true
	}
	check(t, unix.Flock(int(file.Fd()), unix.LOCK_UN))
	return false
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestNoProcessOutlivesTheCommand(t *testing.T) {
	workspace := folder(t)
	expect(t, Spec{Workspace: workspace, Command: shell(lingerer)}, "ready")
	if locked(t, workspace) {
		t.Error("a process is left")
	}
}

func TestCancellingLeavesNoProcess(t *testing.T) {
	workspace, reason := folder(t), errors.New("cancelled by a maintainer")
	ctx, cancel := context.WithCancelCause(t.Context())
	process := start(ctx, t, Spec{Workspace: workspace, Command: shell(lingerer + "sleep 20")})
	check(t, process.Freeze())
	wasLocked := locked(t, workspace)
	cancel(reason)
	if _, err := process.Wait(); !errors.Is(err, reason) || !wasLocked || locked(t, workspace) {
		t.Errorf("error %v; locked before: %v, after: %v", err, wasLocked, locked(t, workspace))
	}
	check(t, errors.Join(process.Thaw(), process.Freeze()))
}

func TestCancellingAtAnyMomentLeaksNothing(t *testing.T) {
	spec := Spec{Command: []string{"sleep", "20"}, Socket: greet(""), Stdin: strings.NewReader("")}
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		check(t, err)
		return len(entries)
	}
	check(t, Native{}.Probe(t.Context()))
	before := descriptors()
	for delay := range 30 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(delay)*400*time.Microsecond)
		if _, err := Run(ctx, Native{}, spec); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		cancel()
	}
	eventually(t, "all descriptors close", func() bool { return descriptors() <= before })
}

func TestKillingTheServerLeavesNoProcess(t *testing.T) {
	workspace := folder(t)
	server := exec.Command(selfPath, "serve", workspace, lingerer+"sleep 60")
	output, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	wasLocked := line == "ready\n" && locked(t, workspace)
	check(t, server.Process.Signal(syscall.SIGKILL))
	if err := server.Wait(); err == nil || !wasLocked {
		t.Fatalf("the server printed %q and ended with %v", line, err)
	}
	eventually(t, "the lock is free", func() bool { return !locked(t, workspace) })
}

func TestFilesDoNotChangeWhileFrozen(t *testing.T) {
	workspace := folder(t)
	process := start(t.Context(), t, Spec{Workspace: workspace, Command: shell(": >log; setsid sh -c 'while :; do echo >>log; done' & echo; wait")})
	size := func() int64 {
		info, err := os.Stat(workspace + "/log")
		check(t, err)
		return info.Size()
	}
	for range 3 {
		before := size()
		eventually(t, "the log grows", func() bool { return size() > before })
		check(t, process.Freeze())
		frozen := size()
		if time.Sleep(30 * time.Millisecond); size() != frozen {
			t.Error("the log grew while frozen")
		}
		check(t, process.Thaw())
	}
}
