package pass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxCalls     = 64      // of `bailey` at once, in one run
	maxCallWords = 2 << 20 // bytes
)

// call is one `bailey` command in the sandbox.
type call struct {
	*inside.Conn
	stdout, stderr io.Writer
}

// errHungUp means that the `bailey` command was killed, or is not Bailey's.
var errHungUp = errors.New("the command in the sandbox hung up")

// listen serves the sandbox's socket.
func (p *Pass) listen(ctx context.Context) sandbox.Service {
	return func(listener net.Listener) {
		alive, gone := context.WithCancel(context.WithoutCancel(ctx))
		var serving sync.WaitGroup
		defer serving.Wait()
		defer gone()
		for room := make(chan struct{}, maxCalls); ; {
			conn, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					p.stop(err)
				}
				return
			}
			select {
			case room <- struct{}{}:
				serving.Go(func() {
					p.serveConn(ctx, alive, conn)
					<-room
				})
			default:
				conn.Close()
			}
		}
	}
}

// serveConn serves one connection. alive ends with the sandbox's last process.
func (p *Pass) serveConn(passing, alive context.Context, conn net.Conn) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(passing)
	defer cancel()
	defer context.AfterFunc(alive, func() {
		cancel()
		conn.Close()
	})()
	frames := &inside.Conn{Stream: conn}
	c := call{frames, hangingUp{frames.Writer(inside.Stdout)}, hangingUp{frames.Writer(inside.Stderr)}}
	exit, err := p.serve(ctx, c)
	refusal, refused := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(err, errHungUp) || alive.Err() != nil:
		return
	case refused && passing.Err() == nil && !disk.Trouble(err):
		fmt.Fprintf(c.stderr, "bailey: %s\n", text.Block(p.env.Jailer.Mask(refusal.Error())))
		if exit = 1; refusal.Kind == fault.Usage {
			exit = 2
		}
	case err != nil:
		p.stop(err)
	}
	if passing.Err() != nil {
		<-alive.Done() // any answer, even a closed socket, would let the script go on to its next line
		return
	}
	_ = c.Send(inside.Exit, []byte{byte(exit)}) // it may have been killed
}

type hangingUp struct{ io.Writer }

func (h hangingUp) Write(p []byte) (int, error) {
	n, err := h.Writer.Write(p)
	if err != nil {
		err = errHungUp
	}
	return n, err
}

// serve returns a fault to refuse this one command. Any other error ends the pass.
func (p *Pass) serve(ctx context.Context, c call) (exit int, err error) {
	words, err := c.words()
	if err != nil {
		return 0, err
	}
	switch words[0] {
	case "step", "sleep", "wait", askVerb:
		request, err := parseStep(words, p.env.ParseDuration)
		if err != nil {
			return 0, err
		} else if request.help != "" {
			_, err := io.WriteString(c.stdout, request.help)
			return 0, err
		}
		if values := p.env.Jailer.Secrets.Values(); values.Has(request.name) || (request.kind == journal.StepWait && slices.ContainsFunc(request.command, values.Has)) {
			return 0, fault.New(fault.Denied, "the name or the question holds a secret, and every reader of the repository would see it").Hint("take it out")
		}
		if p.agent != nil {
			return p.agent.deferPause(c, request)
		}
		return p.script.takeStep(ctx, c, request)
	case inside.Resume:
		return p.runResume(c)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdin := c.stdin(cancel)
	defer stdin.Close()
	if words[0] == harness.Command {
		if p.agent == nil || len(words) != 2 {
			return 0, fault.New(fault.Usage, "%s is the forge's own command", harness.Command).Hint("start a harness with `run start --harness`")
		}
		return 0, p.agent.serveDriver(ctx, c, words, stdin)
	}
	if operation := p.env.Writes(words); operation != "" {
		return p.serveWrite(ctx, c, operation, words, stdin)
	}
	return p.forge(context.WithValue(ctx, passKey{}, p), words, stdin, c.stdout, c.stderr), nil
}

func (c call) words() (words []string, err error) {
	for size := 0; size <= maxCallWords; {
		kind, payload, err := c.Receive()
		if kind == inside.Run && len(words) > 0 {
			return words, nil
		}
		if kind != inside.Word || err != nil {
			return nil, errHungUp
		}
		words, size = append(words, string(payload)), size+len(payload)+16
	}
	return nil, fault.New(fault.Limit, "the command line is longer than the limit of %d MiB", maxCallWords>>20).Hint("put it in a script")
}

// stdin streams the command's input, and calls hungUp when the command is gone.
func (c call) stdin(hungUp func()) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		defer hungUp()
		defer w.CloseWithError(errHungUp)
		for {
			kind, payload, err := c.Receive()
			if kind != inside.Stdin || err != nil {
				return
			}
			if len(payload) == 0 {
				w.Close()
			} else {
				_, _ = w.Write(payload) // an operation need not read its input
			}
		}
	}()
	return r
}

// execute has the command run a program, and returns its status.
func (c call) execute(words, env []string, stdout, stderr io.Writer) (exit int, err error) {
	if c.SendCommand(words, env) != nil {
		return 0, errHungUp
	}
	for err == nil {
		switch kind, payload, receiveErr := c.Receive(); {
		case receiveErr != nil:
			return 0, errHungUp
		case kind == inside.Stdout:
			_, err = stdout.Write(payload)
		case kind == inside.Stderr:
			_, err = stderr.Write(payload)
		case kind == inside.Exit:
			return int(payload[0]), nil
		}
	}
	return 0, err
}
