package shell

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/runs/internal/inside"
)

const (
	// linger is how long output is awaited from what a command has left running.
	linger = 200 * time.Millisecond
	// hangUpTime is how long a command may take to end once its user has gone.
	hangUpTime = time.Second

	// The system's shell finds the program, and explains a failure with the statuses that scripts expect.
	startCommand = `exec "$@"`
	startShell   = `command -v bash >/dev/null && exec bash; exec sh`
)

// ending is locked for good by whichever comes first, the command's exit or a hang-up. The process then ends in that way alone.
var ending sync.Mutex

func init() {
	if len(os.Args) != 2 {
		return
	}
	switch os.Args[1] {
	case IdleCommand:
		for {
			time.Sleep(time.Hour)
		}
	case ServeCommand:
		conn := &inside.Conn{Stream: os.NewFile(uintptr(syscall.Stdin), "forge")}
		exit, err := serve(conn)
		if err != nil {
			exit = 126
			fmt.Fprintf(conn.Writer(inside.Stderr), "bailey: cannot start the command: %v\n", err)
		}
		_ = conn.Send(inside.Exit, []byte{byte(exit)}) // the forge may have gone
		os.Exit(0)
	}
}

// child is a command that has started, in a session of its own.
type child struct {
	*exec.Cmd
	terminal *os.File // nil for pipes
	input    *os.File
	outputs  map[inside.Kind]*os.File
}

func serve(conn *inside.Conn) (exit int, err error) {
	orders := gob.NewDecoder(conn.Stream)
	var first order
	if err := orders.Decode(&first); err != nil {
		return 0, err
	}
	c := &child{Cmd: exec.Command("/bin/sh", "-c", startShell)}
	if len(first.Command) > 0 {
		c.Args = append([]string{"sh", "-c", startCommand, "bailey"}, first.Command...)
	}
	if first.Terminal != nil {
		err = c.startInTerminal(*first.Terminal)
	} else {
		err = c.startWithPipes()
	}
	if err != nil {
		return 0, err
	}
	input := make(chan order, 2) // some input, and its end
	go c.feed(conn, input)
	go c.obey(orders, input)
	return c.forwardOutput(conn), nil
}

func (c *child) startInTerminal(t Terminal) (err error) {
	c.Env = append(os.Environ(), "TERM="+t.Name)
	c.terminal, err = pty.StartWithSize(c.Cmd, &pty.Winsize{Cols: t.Size.Columns, Rows: t.Size.Rows})
	c.input, c.outputs = c.terminal, map[inside.Kind]*os.File{inside.Stdout: c.terminal}
	return err
}

func (c *child) startWithPipes() error {
	var readers, writers [3]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	c.Stdin, c.Stdout, c.Stderr, c.SysProcAttr = readers[0], writers[1], writers[2], &syscall.SysProcAttr{Setsid: true}
	c.input, c.outputs = writers[0], map[inside.Kind]*os.File{inside.Stdout: readers[1], inside.Stderr: readers[2]}
	return errors.Join(c.Start(), readers[0].Close(), writers[1].Close(), writers[2].Close())
}

func (c *child) feed(conn *inside.Conn, input <-chan order) {
	for o := range input {
		if len(o.Input) > 0 {
			_, _ = c.input.Write(o.Input) // a command need not read its input
			_ = conn.Send(inside.Stdin, nil)
		}
		if o.InputEnded && c.terminal == nil { // a terminal's input has no end
			c.input.Close()
		}
	}
}

// obey ends the command, and this process, when the forge hangs up.
func (c *child) obey(orders *gob.Decoder, input chan<- order) {
	for {
		var o order
		switch err := orders.Decode(&o); {
		case err != nil:
			c.hangUp()
			os.Exit(1)
		case o.Size != nil && c.terminal != nil:
			_ = pty.Setsize(c.terminal, &pty.Winsize{Cols: o.Size.Columns, Rows: o.Size.Rows}) // it may have been closed
		case o.Signal != "":
			signalAll(c.groups(), unix.SignalNum("SIG"+o.Signal))
		case len(o.Input) > 0 || o.InputEnded:
			input <- o
		}
	}
}

// groups lists the command's process group, and the one in the terminal's foreground if that is another.
func (c *child) groups() []int {
	if c.terminal != nil {
		if front, err := unix.IoctlGetInt(int(c.terminal.Fd()), unix.TIOCGPGRP); err == nil && front > 1 && front != c.Process.Pid {
			return []int{c.Process.Pid, front}
		}
	}
	return []int{c.Process.Pid}
}

func signalAll(groups []int, signal syscall.Signal) (anyLeft bool) {
	for _, group := range groups {
		anyLeft = syscall.Kill(-group, signal) == nil || anyLeft
	}
	return anyLeft
}

func (c *child) hangUp() {
	ending.Lock()
	groups := c.groups()
	signalAll(groups, syscall.SIGHUP)
	for deadline := time.Now().Add(hangUpTime); signalAll(groups, 0) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	signalAll(groups, syscall.SIGKILL)
}

// forwardOutput returns the command's status as a shell would, once its output has been sent.
func (c *child) forwardOutput(conn *inside.Conn) (exit int) {
	type chunk struct {
		kind inside.Kind
		data []byte // empty at the end
	}
	chunks, exited := make(chan chunk), make(chan struct{})
	for kind, output := range c.outputs {
		go func() {
			for n := 1; n > 0; {
				data := make([]byte, 32<<10)
				n, _ = io.ReadAtLeast(output, data, 1) // a terminal ends in an error
				chunks <- chunk{kind, data[:n]}
			}
		}()
	}
	go func() {
		_ = c.Wait() // the status says more
		close(exited)
	}()
	for open, running := len(c.outputs), exited; open > 0 || running != nil; {
		var silence <-chan time.Time
		if running == nil {
			silence = time.After(linger)
		}
		select {
		case next := <-chunks:
			if len(next.data) == 0 {
				open--
			} else {
				_ = conn.Send(next.kind, next.data) // obey notices a forge that has gone
			}
		case <-running:
			running = nil
		case <-silence:
			open = 0
		}
	}
	ending.Lock()
	if status := c.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return c.ProcessState.ExitCode()
}
