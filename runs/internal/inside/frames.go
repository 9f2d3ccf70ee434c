// Package inside is the `bailey` command within a run, and the frames that it exchanges with the server.
//
// The command decides nothing. It sends its words, and then does as it is told: print this, execute
// that, exit so. The server trusts none of what it sends.
//
// A script may take a thousand steps, so step, sleep and wait are dispatched from this package's init,
// ahead of the program's others. That holds only while it imports neither strings nor sort, nor
// anything that does. The documentation of the sandbox's package pid1 has the reason.
package inside

import (
	"errors"
	"io"
	"sync"
)

// Kind says what a frame carries.
type Kind byte

// The kinds of frame.
const (
	Word   Kind = iota + 1 // of a command line, which Run ends
	Env                    // NAME=value, for the command that the next Run executes
	Run                    // to the server: serve these words; to the client: execute them
	Stdin                  // empty at its end
	Stdout                 // to the server from an executed command; to the client, to print
	Stderr
	Exit // one byte: to the server, the executed command's status; to the client, its own
)

// MaxFrame is the most that one frame carries: Linux's limit on one argument.
const MaxFrame = 128 << 10

// ErrFrame means that the other side does not speak this protocol.
var ErrFrame = errors.New("malformed frame")

// Conn exchanges frames. Sends may be concurrent.
type Conn struct {
	Stream io.ReadWriter

	sending sync.Mutex
}

// Send writes one frame.
func (c *Conn) Send(kind Kind, payload []byte) error {
	n := len(payload)
	if n > MaxFrame {
		return ErrFrame
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := c.Stream.Write(append([]byte{byte(kind), byte(n >> 16), byte(n >> 8), byte(n)}, payload...))
	return err
}

// SendCommand writes a command line and its variables.
func (c *Conn) SendCommand(words, env []string) (err error) {
	for kind, list := range [...][]string{Word: words, Env: env} {
		for _, item := range list {
			if err == nil {
				err = c.Send(Kind(kind), []byte(item))
			}
		}
	}
	if err != nil {
		return err
	}
	return c.Send(Run, nil)
}

// Receive reads one frame.
func (c *Conn) Receive() (Kind, []byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(c.Stream, header[:]); err != nil {
		return 0, nil, err
	}
	kind, n := Kind(header[0]), int(header[1])<<16|int(header[2])<<8|int(header[3])
	if kind < Word || kind > Exit || n > MaxFrame || (kind == Exit && n != 1) {
		return 0, nil, ErrFrame
	}
	payload := make([]byte, n)
	_, err := io.ReadFull(c.Stream, payload)
	return kind, payload, err
}

// Writer sends a stream as frames of one kind.
func (c *Conn) Writer(kind Kind) io.Writer { return writer{c, kind} }

type writer struct {
	conn *Conn
	kind Kind
}

func (w writer) Write(p []byte) (sent int, err error) {
	for sent < len(p) {
		n := min(len(p)-sent, MaxFrame)
		if err := w.conn.Send(w.kind, p[sent:sent+n]); err != nil {
			return sent, err
		}
		sent += n
	}
	return sent, nil
}
