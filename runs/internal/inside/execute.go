package inside

import (
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// linger is how long output may still come from what a command left running.
const linger = 200 * time.Millisecond

// The shell finds the program and explains a failure to start it, with the statuses that scripts expect.
var launcher = []string{"sh", "-c", `while [ "$1" != -- ]; do export "$1"; shift; done; shift; exec "$@"`, "bailey"}

// execute runs a command, sends its output, and returns its status as a shell would.
func execute(conn *Conn, words, env []string) int {
	runtime.LockOSThread() // the command dies with this thread
	defer runtime.UnlockOSThread()
	fail := func(err error) int {
		_ = conn.Send(Stderr, []byte("bailey: cannot start the command: "+err.Error()+"\n"))
		return 126
	}
	var copying sync.WaitGroup
	var pipes []*os.File
	files := []*os.File{os.Stdin}
	for _, kind := range []Kind{Stdout, Stderr} {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return fail(err)
		}
		defer ours.Close()
		pipes, files = append(pipes, ours), append(files, theirs)
		copying.Go(func() { forward(conn.Writer(kind), ours) })
	}
	argv := append(append(append(launcher[:len(launcher):len(launcher)], env...), "--"), words...)
	process, err := os.StartProcess("/bin/sh", argv, &os.ProcAttr{Files: files, Sys: diesWithParent()})
	for _, theirs := range files[1:] {
		theirs.Close()
	}
	if err != nil {
		return fail(err)
	}
	state, err := process.Wait()
	if err != nil {
		return fail(err)
	}
	for _, pipe := range pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(linger)) // pipes always take one
	}
	copying.Wait()
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func forward(to io.Writer, pipe *os.File) {
	if _, err := io.Copy(to, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	// A slow reader must not cost what the command wrote in time. One read empties a pipe.
	rest := make([]byte, 1<<20)
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _ := syscall.Read(int(fd), rest)
			_, _ = to.Write(rest[:max(n, 0)])
		})
	}
}
