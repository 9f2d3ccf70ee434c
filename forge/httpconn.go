package forge

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// No limit is on a whole request, since a clone may take hours. A client must only keep moving.
const (
	maxConnections = 16384
	maxHeaderBytes = 64 << 10
	headerTime     = 30 * time.Second
	idleTime       = 2 * time.Minute
	stallTime      = 5 * time.Minute // git falls silent while it compresses a large push
	lastWordsTime  = 5 * time.Second
	writeChunk     = 256 << 10
)

// httpListener counts each connection into a crowd, from which slow and idle ones are pushed out.
type httpListener struct {
	net.Listener
	crowd *fair.Crowd
}

func (l httpListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &httpConn{Conn: socket, crowd: l.crowd, origin: fair.Origin(socket.RemoteAddr())}, nil
}

type httpConn struct {
	net.Conn
	crowd  *fair.Crowd
	origin string
}

func connOf(c net.Conn) *httpConn {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	return c.(*httpConn)
}

func trackConn(socket net.Conn, state http.ConnState) {
	switch c := connOf(socket); state {
	case http.StateNew, http.StateActive, http.StateIdle:
		c.crowd.Join(c.origin, c)
	case http.StateHijacked, http.StateClosed:
		c.crowd.Leave(c)
	}
}

func (c *httpConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		_ = c.SetWriteDeadline(time.Now().Add(stallTime)) // fails only when the write does too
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
	c.crowd.Join(caller, c)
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

func (b *movingBody) extend() { _ = b.conn.SetReadDeadline(time.Now().Add(stallTime)) }

func (b *movingBody) Read(p []byte) (int, error) {
	if !b.ended.Load() {
		b.extend()
	}
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.ended.Store(true)
	}
	return n, err
}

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
