package worker

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/sandbox"
)

const maxReply = 1 << 20

// Client is the forge's end of one job. It is safe for concurrent use.
type Client struct {
	session   *yamux.Session
	diskFull  func() // nil on the forge's own machine
	log       io.Writer
	logging   sync.Mutex
	accepting sync.WaitGroup

	mu        sync.Mutex
	listeners map[uint16]*listener
}

// Dial takes a worker for a job. All that the job's sandboxes print goes to log.
func Dial(w Worker, log io.Writer) (*Client, error) {
	conn, err := w.Connect()
	if err != nil {
		return nil, err
	}
	session, err := yamux.Client(conn, sessionConfig())
	if err != nil {
		conn.Close()
		return nil, err
	}
	placed, _ := w.(Placement)
	c := &Client{session: session, diskFull: placed.DiskFull, log: log, listeners: map[uint16]*listener{}}
	c.accepting.Go(c.accept)
	return c, nil
}

// Open prepares the job's workspace, and runs its set-up hook if the worker has no result of that.
func (c *Client) Open(ctx context.Context, job Job) error {
	_, err := c.call(ctx, request{Open: &job}, io.Discard)
	return err
}

// Run returns when no process of the command is left. A command that fails is a result, not an error.
func (c *Client) Run(ctx context.Context, command Command) (sandbox.Result, error) {
	return c.call(ctx, request{Run: &command}, io.Discard)
}

// Git has package clone serve a request, while a running command holds still. What git cannot do is a fault of kind Invalid.
func (c *Client) Git(ctx context.Context, r clone.Request, out io.Writer) error {
	_, err := c.call(ctx, request{Git: &r}, out)
	return err
}

// Close returns once the worker has let go of the workspace, or has removed it.
func (c *Client) Close(discard bool) {
	_, _ = c.call(context.Background(), request{Close: &closing{discard}}, io.Discard) // a worker that is gone holds nothing
	c.session.Close()
	c.accepting.Wait()
}

func (c *Client) call(ctx context.Context, r request, data io.Writer) (sandbox.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream, err := c.session.OpenStream()
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("lost the worker: %w", err)
	}
	defer stream.Close()
	if err := json.NewEncoder(stream).Encode(r); err != nil {
		return sandbox.Result{}, fmt.Errorf("lost the worker: %w", err)
	}
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	in := bufio.NewReadWriter(bufio.NewReader(stream), nil)
	for frames := (&inside.Conn{Stream: in}); ; {
		kind, payload, err := frames.Receive()
		var answer reply
		if kind == inside.Exit {
			err = json.NewDecoder(io.LimitReader(in, maxReply)).Decode(&answer)
		}
		if answer.DiskFull && c.diskFull != nil {
			c.diskFull()
		}
		switch {
		case err != nil:
			return sandbox.Result{}, fmt.Errorf("lost the worker: %w", err)
		case kind == inside.Exit && ctx.Err() != nil:
			return answer.Result, context.Cause(ctx)
		case kind == inside.Exit:
			return answer.Result, answer.err()
		case kind == inside.Stdout:
			_, err = data.Write(payload)
		default:
			c.logging.Lock()
			_, err = c.log.Write(payload)
			c.logging.Unlock()
		}
		if err != nil {
			cancel(err)
		}
	}
}

// Serve hands a service the connections that sandboxes make to a port. stop returns when the service has.
func (c *Client) Serve(port uint16, service sandbox.Service) (stop func()) {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	c.mu.Lock()
	c.listeners[port] = l
	c.mu.Unlock()
	var serving sync.WaitGroup
	serving.Go(func() { service(l) })
	return func() {
		l.Close()
		serving.Wait()
	}
}

// accept takes the streams that the worker opens, each of which starts with its port.
func (c *Client) accept() {
	for {
		stream, err := c.session.AcceptStream()
		if err != nil {
			return
		}
		c.accepting.Go(func() {
			var port uint16
			err := binary.Read(stream, binary.BigEndian, &port)
			c.mu.Lock()
			l := c.listeners[port]
			c.mu.Unlock()
			if err != nil || l == nil || !l.offer(relayed{stream}) {
				stream.Close()
			}
		})
	}
}

type listener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *listener) offer(conn net.Conn) (taken bool) {
	select {
	case l.conns <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr { return &net.TCPAddr{} }

// relayed is a stream whose Close also ends reads and writes that are waiting, as a socket's does.
type relayed struct{ *yamux.Stream }

func (r relayed) Close() error {
	_ = r.SetDeadline(time.Now()) // a stream always takes one
	return r.Stream.Close()
}
