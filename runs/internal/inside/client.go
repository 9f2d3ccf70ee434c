package inside

import (
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
)

// SocketPath is the sandbox's, which this package cannot import.
const SocketPath = "/run/bailey/socket"

// Resume is the word with which a woken run asks for its resume hook.
const Resume = "resume-hook"

func init() {
	words := os.Args[min(1, len(os.Args)):]
	if len(words) > 0 && words[0] == "--json" {
		words = words[1:]
	}
	if len(words) == 0 || !slices.Contains([]string{"step", "sleep", "wait", "ask", Resume}, words[0]) || !Here() {
		return
	}
	exit, err := Call(words, nil, unbreakable(syscall.Stdout), unbreakable(syscall.Stderr))
	if err != nil {
		_, _ = os.Stderr.WriteString("bailey: lost the forge: " + err.Error() + "\n")
	}
	os.Exit(exit)
}

// unbreakable writes to a descriptor until its reader has gone, as `head` does, and drops the rest.
// A step that died of it would have no record, and be executed again.
type unbreakable int

func (fd unbreakable) Write(p []byte) (int, error) {
	// Package os raises SIGPIPE only for descriptors 1 and 2.
	syscall.ForkLock.RLock()
	own, err := syscall.Dup(int(fd))
	syscall.CloseOnExec(own)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(own), "output")
	defer file.Close()
	if n, err := file.Write(p); !errors.Is(err, syscall.EPIPE) {
		return n, err
	}
	return len(p), nil
}

// Here reports whether this process is inside a run.
func Here() bool {
	info, err := os.Stat(SocketPath)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

// Call has the run's server serve a command line. stdin may be nil.
func Call(words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 1, err
	}
	syscall.CloseOnExec(fd)
	socket := os.NewFile(uintptr(fd), SocketPath)
	defer socket.Close()
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: SocketPath}); err != nil {
		return 1, err
	}
	conn := &Conn{Stream: socket}
	if err := conn.SendCommand(words, nil); err != nil {
		return 1, err
	}
	go func() {
		// The server may answer without reading, so its status says more than an error here.
		if stdin != nil {
			_, _ = io.Copy(conn.Writer(Stdin), stdin)
		}
		_ = conn.Send(Stdin, nil)
	}()
	return obey(conn, stdout, stderr)
}

func obey(conn *Conn, stdout, stderr io.Writer) (exit int, err error) {
	var words, env []string
	for err == nil {
		var kind Kind
		var payload []byte
		if kind, payload, err = conn.Receive(); err != nil {
			break
		}
		switch kind {
		case Word:
			words = append(words, string(payload))
		case Env:
			env = append(env, string(payload))
		case Run:
			go func(words, env []string) { _ = conn.Send(Exit, []byte{byte(execute(conn, words, env))}) }(words, env)
			words, env = nil, nil
		case Stdout:
			_, err = stdout.Write(payload)
		case Stderr:
			_, err = stderr.Write(payload)
		case Exit:
			return int(payload[0]), nil
		}
	}
	return 1, err
}
