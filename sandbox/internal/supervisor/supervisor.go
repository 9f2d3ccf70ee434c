// Package supervisor is the command of a sidecar's sandbox. It starts the sidecar's program, finds out when that is ready,
// and exits if it fails. Standard output gets one line, once the program is ready, and standard error gets all else.
package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	word = "sandbox-sidecar"

	firstPause, longestPause = 10 * time.Millisecond, 200 * time.Millisecond
	// maxTry ends a test of readiness that hangs, as one may that connects too early.
	maxTry = 10 * time.Second
)

// Task is what to start, and how to tell that it is ready.
type Task struct {
	Command    []string
	Dir, Ready string
	Listens    bool
}

// Args are the arguments that make the calling program carry out the task.
func (t Task) Args() ([]string, error) {
	encoded, err := json.Marshal(t)
	return []string{word, string(encoded)}, err
}

func init() {
	var task Task
	if len(os.Args) != 3 || os.Args[1] != word || json.Unmarshal([]byte(os.Args[2]), &task) != nil || len(task.Command) == 0 {
		return
	}
	err := task.supervise()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	fmt.Fprintln(os.Stderr, "bailey:", err)
	os.Exit(1)
}

// supervise returns only a failure. A program that exits with status 0 may have left a daemon, or have done its work.
func (t Task) supervise() error {
	if t.Dir != "" {
		if err := os.MkdirAll(t.Dir, 0o755); err != nil {
			return err
		}
		if err := os.Chdir(t.Dir); err != nil {
			return err
		}
	}
	program := exec.Command(t.Command[0], t.Command[1:]...)
	program.Stdout, program.Stderr = os.Stderr, os.Stderr
	if err := program.Start(); err != nil {
		return err
	}
	failed := make(chan error)
	exited := make(chan struct{})
	go func() {
		if err := program.Wait(); err != nil {
			failed <- err
			return
		}
		close(exited)
	}()
	go func() {
		if err := t.awaitReady(exited); err != nil {
			failed <- err
			return
		}
		fmt.Println("ready")
	}()
	for { // without a timer, the runtime would take waiting for ever for a deadlock
		select {
		case err := <-failed:
			return err
		case <-time.After(time.Hour):
		}
	}
}

func (t Task) awaitReady(exited <-chan struct{}) error {
	var last []byte
	for pause := firstPause; ; pause = min(pause*5/4, longestPause) {
		gone := false
		select {
		case <-exited:
			gone = errors.Is(syscall.Kill(-1, 0), syscall.ESRCH)
		default:
		}
		said, ready := t.try()
		if ready {
			return nil
		}
		if !bytes.Equal(said, last) {
			_, _ = os.Stderr.Write(said) // there is nowhere else to say it
		}
		if last = said; gone {
			return errors.New("its program has ended, and left no process that could get ready")
		}
		time.Sleep(pause)
	}
}

func (t Task) try() (said []byte, ready bool) {
	if t.Listens && !listening() {
		return []byte("bailey: waiting for it to listen on a TCP port, since its image exposes one\n"), false
	}
	if t.Ready == "" {
		return nil, true
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxTry)
	defer cancel()
	test := exec.CommandContext(ctx, "/bin/sh", "-c", t.Ready)
	test.WaitDelay = time.Second
	said, err := test.CombinedOutput()
	return said, err == nil
}

// listening reports whether one of the sidecar's processes has a TCP socket that listens. A database's image often
// fills its data folder through a first server that has only a Unix socket, and which a test of readiness would find.
func listening() bool {
	const stateColumn, inodeColumn, listenState = 3, 9, "0A"
	sockets := map[string]bool{}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // a kernel may lack IPv6
		for line := range strings.Lines(string(table)) {
			if columns := strings.Fields(line); len(columns) > inodeColumn && columns[stateColumn] == listenState {
				sockets["socket:["+columns[inodeColumn]+"]"] = true
			}
		}
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // fails only on a malformed pattern
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); sockets[target] {
			return true
		}
	}
	return false
}
