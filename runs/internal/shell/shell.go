// Package shell is both ends of `run shell`: the program that starts a command inside a sandbox, and the forge's side of that.
//
// They share one connection. The forge sends orders, in gob. The program answers in the frames of package inside,
// which the forge does not trust: Stdout, Stderr, an empty Stdin when it has taken some input, and at last Exit.
// No more input is sent until then, so a command that reads none cannot hold up a signal or a hang-up.
package shell

import (
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/bailey-forge/bailey/runs/internal/inside"
)

// The words that make the program serve one session, and do nothing in a sandbox that is there only for one.
const (
	ServeCommand = "sandbox-shell"
	IdleCommand  = "sandbox-idle"
)

// ErrLost means that the sandbox ended before the command did.
var ErrLost = errors.New("the shell's sandbox has ended")

// Size is that of a terminal, in characters.
type Size = struct{ Columns, Rows uint16 }

// Terminal describes the user's.
type Terminal struct {
	Name string // as in $TERM
	Size Size
}

// Session is one command, and its user's streams.
type Session struct {
	Command  []string  // empty for a shell
	Terminal *Terminal // nil for pipes
	Stdin    io.Reader // may be nil. Nothing waits for a Read of it to return
	Stdout   io.Writer
	Stderr   io.Writer
	Resized  <-chan Size
	Signals  <-chan string // names without SIG, as SSH has them
}

// order has one thing set. The first starts the command.
type order struct {
	Command    []string
	Terminal   *Terminal
	Input      []byte
	InputEnded bool
	Size       *Size
	Signal     string
}

// Converse returns the command's status. It closes conn, which ends a command that is still running.
func (s Session) Converse(ctx context.Context, conn io.ReadWriteCloser) (exit int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { conn.Close() })
	input, taken := make(chan order), make(chan struct{}, 1)
	go func() {
		if err := s.readInput(ctx, input, taken); err != nil {
			cancel(err) // the command must not take half of its input for the whole
		}
	}()
	go s.sendOrders(ctx, conn, input)
	for frames := (&inside.Conn{Stream: conn}); err == nil; {
		kind, payload, lost := frames.Receive()
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case lost != nil:
			return 0, ErrLost
		case kind == inside.Exit:
			return int(payload[0]), nil
		case kind == inside.Stdout:
			_, err = s.Stdout.Write(payload)
		case kind == inside.Stderr:
			_, err = s.Stderr.Write(payload)
		case len(taken) == 0:
			taken <- struct{}{}
		}
	}
	return 0, err
}

func (s Session) readInput(ctx context.Context, input chan<- order, taken <-chan struct{}) error {
	for buffer, ended := make([]byte, 64<<10), s.Stdin == nil; ; {
		var n int
		if !ended {
			var err error
			if n, err = s.Stdin.Read(buffer); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			ended = err != nil
		}
		select {
		case input <- order{Input: append([]byte(nil), buffer[:n]...), InputEnded: ended}:
		case <-ctx.Done():
		}
		if ended {
			return nil
		} else if n == 0 {
			continue
		}
		select {
		case <-taken:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s Session) sendOrders(ctx context.Context, conn io.Writer, input <-chan order) {
	orders := gob.NewEncoder(conn)
	for next := (order{Command: s.Command, Terminal: s.Terminal}); orders.Encode(next) == nil; {
		select {
		case next = <-input:
		case size := <-s.Resized:
			next = order{Size: &size}
		case name := <-s.Signals:
			next = order{Signal: name}
		case <-ctx.Done():
			return
		}
	}
}
