package forge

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
	lastWordsTime  = 5 * time.Second
	writeChunk     = 256 << 10

	// A form is read before any call begins, and a page is sent after the last has ended, so no turn bounds their memory.
	// A connection that moves more than this outside a call is laden, until its request ends.
	ladenFrom = 256 << 10
	maxLaden  = 64
)

// httpListener counts each connection into crowds, from which slow and idle ones are pushed out.
type httpListener struct {
	net.Listener
	timeout    time.Duration
	all, laden *fair.Crowd
}

func (l *httpListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &httpConn{Conn: socket, listener: l, origin: fair.Origin(socket.RemoteAddr())}, nil
}

type httpConn struct {
	net.Conn
	listener *httpListener
	origin   string

	calls, load atomic.Int64
}

func connOf(c net.Conn) *httpConn {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	return c.(*httpConn)
}

func trackConn(socket net.Conn, state http.ConnState) {
	c := connOf(socket)
	if c.load.Swap(0) > ladenFrom {
		c.listener.laden.Leave(c)
	}
	switch state {
	case http.StateNew, http.StateActive, http.StateIdle:
		c.listener.all.Join(c.origin, c)
	case http.StateHijacked, http.StateClosed:
		c.listener.all.Leave(c)
	}
}

// carry counts bytes of a request's body or of its answer.
func (c *httpConn) carry(bytes int) {
	if c.calls.Load() == 0 && c.load.Add(int64(bytes)) > ladenFrom {
		c.listener.laden.Join(c.origin, c) // as the newest, so that those who stand still go first
	}
}

func (c *httpConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		_ = c.SetWriteDeadline(time.Now().Add(c.listener.timeout)) // fails only when the write does too
		n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
		written += n
	}
	return written, err
}

// CloseWrite lets package http deliver a refusal to a client that is still sending.
func (c *httpConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// serve counts the connection as the caller's, and no longer as its address's, which a flood may share.
// If ctx ends and the call does not, it is stuck on its client, and is cut off.
func (c *httpConn) serve(ctx context.Context, caller string) (done func()) {
	c.listener.all.Join(caller, c)
	c.calls.Add(1)
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-ended:
		case <-time.After(lastWordsTime):
			c.Close()
		}
	})
	return func() {
		stop()
		close(ended)
		c.calls.Add(-1)
	}
}

// visit is what a call knows of the HTTP request that carries it.
type visit struct {
	conn    *httpConn
	reading bool
}

type visitKey struct{}

// movingBody fails when its sender stalls.
type movingBody struct {
	io.ReadCloser
	conn  *httpConn
	ended atomic.Bool // from then on, a deadline would hit the read by which package http notices a hang-up
}

func (b *movingBody) extend() { _ = b.conn.SetReadDeadline(time.Now().Add(b.conn.listener.timeout)) }

func (b *movingBody) Read(p []byte) (int, error) {
	if !b.ended.Load() {
		b.extend()
	}
	n, err := b.ReadCloser.Read(p)
	if b.conn.carry(n); err != nil {
		b.ended.Store(true)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fair.Stalled(b.conn.listener.timeout)
	}
	return n, err
}

// weighedAnswer sees an answer whole, before TLS or a buffer cuts it up.
type weighedAnswer struct {
	http.ResponseWriter
	conn *httpConn
}

func (w weighedAnswer) Write(p []byte) (int, error) {
	w.conn.carry(len(p))
	return w.ResponseWriter.Write(p)
}

// Unwrap is for [http.ResponseController].
func (w weighedAnswer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// flushing sends each write at once.
type flushing struct {
	w     http.ResponseWriter
	first func() // runs before the headers go
	began bool
}

func (f *flushing) Write(p []byte) (int, error) {
	if !f.began {
		f.began = true
		f.first()
	}
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
