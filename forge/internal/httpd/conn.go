package httpd

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

const (
	maxHeaderBytes = 64 << 10
	headerTime     = 30 * time.Second
	finishTime     = 5 * time.Second // for a call that was ended to say why
	writeChunk     = 256 << 10

	// A form is read before any call begins, and a page is sent after the last has ended, so no turn bounds their memory.
	// A connection that moves more than this outside a call counts as heavy, until its request ends.
	heavyFrom = 256 << 10
	maxHeavy  = 64
)

// listener counts each connection against two limits, at which slow and idle ones are closed.
type listener struct {
	net.Listener
	timeout    time.Duration
	all, heavy *fair.ConnLimit
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, listener: l, origin: fair.Origin(socket.RemoteAddr())}, nil
}

type conn struct {
	net.Conn
	listener *listener
	origin   string

	calls, moved atomic.Int64
}

func connOf(c net.Conn) *conn {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	return c.(*conn)
}

func (c *conn) track(state http.ConnState) {
	if c.moved.Swap(0) > heavyFrom {
		c.listener.heavy.Leave(c)
	}
	switch state {
	case http.StateNew, http.StateActive, http.StateIdle:
		c.listener.all.Join(c.origin, c)
	case http.StateHijacked, http.StateClosed:
		c.listener.all.Leave(c)
	}
}

// count counts bytes of a request's body or of its answer.
func (c *conn) count(bytes int) {
	if c.calls.Load() == 0 && c.moved.Add(int64(bytes)) > heavyFrom {
		c.listener.heavy.Join(c.origin, c) // as the newest, so that those who stand still go first
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		_ = c.SetWriteDeadline(time.Now().Add(c.listener.timeout)) // fails only when the write does too
		n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
		written += n
	}
	return written, err
}

// CloseWrite lets package http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// attach counts the connection as the caller's, and no longer as its address's, which a flood may share.
// If ctx ends and the call does not, it is stuck on its client, and is cut off.
func (c *conn) attach(ctx context.Context, caller string) (done func()) {
	c.listener.all.Join(caller, c)
	c.calls.Add(1)
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-ended:
		case <-time.After(finishTime):
			c.Close()
		}
	})
	return func() {
		stop()
		close(ended)
		c.calls.Add(-1)
	}
}

// timedBody fails when its sender stalls.
type timedBody struct {
	io.ReadCloser
	conn  *conn
	ended atomic.Bool // from then on, a deadline would hit the read by which package http notices a hang-up
}

func (b *timedBody) extend() { _ = b.conn.SetReadDeadline(time.Now().Add(b.conn.listener.timeout)) }

func (b *timedBody) Read(p []byte) (int, error) {
	if !b.ended.Load() {
		b.extend()
	}
	n, err := b.ReadCloser.Read(p)
	if b.conn.count(n); err != nil {
		b.ended.Store(true)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fair.Stalled(b.conn.listener.timeout)
	}
	return n, err
}

// countedWriter counts an answer whole, before TLS or a buffer cuts it up.
type countedWriter struct {
	http.ResponseWriter
	conn *conn
}

func (w countedWriter) Write(p []byte) (int, error) {
	w.conn.count(len(p))
	return w.ResponseWriter.Write(p)
}

// Unwrap is for [http.ResponseController].
func (w countedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
