package sshd

import (
	"bufio"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
)

const silentProbes = 4

// conn is one client's socket, and decides how long it lives.
type conn struct {
	net.Conn
	server       *Server
	reader       *bufio.Reader
	ctx          context.Context // ends when the socket fails or is closed
	cancel       context.CancelFunc
	endHandshake func()

	heard    atomic.Bool               // since the last keepalive tick
	commands atomic.Int64              // running, or with output that the client has not confirmed
	lastUsed atomic.Pointer[time.Time] // when it opened, or its last command ended

	// Only the handshake uses these.
	preAuth   ssh.ServerPreAuthConn
	refused   []string
	explained bool
}

type connKey struct{}

func connOf(ctx glider.Context) *conn { return ctx.Value(connKey{}).(*conn) }

func newConn(s *Server, socket net.Conn) *conn {
	// The library reads the version line a byte at a time. Its larger reads bypass this buffer.
	c := &conn{Conn: socket, server: s, reader: bufio.NewReaderSize(quickAck(socket), 256)}
	c.ctx, c.cancel = context.WithCancel(s.connections)
	c.lastUsed.Store(new(time.Now()))
	deadline := time.AfterFunc(s.limits.handshake, c.cancel)
	c.endHandshake = sync.OnceFunc(func() {
		deadline.Stop()
		s.handshakes.Leave(c)
	})
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	c.heard.Store(true)
	if err != nil {
		c.cancel()
	}
	return n, err
}

// SetDeadline does nothing. gliderlabs/ssh clears the deadline before each read and write, and none is ever set.
func (c *conn) SetDeadline(time.Time) error { return nil }

func (c *conn) Close() error {
	c.cancel()
	c.endHandshake()
	c.server.connected.Leave(c)
	return c.Conn.Close()
}

// watch closes the connection when it is cancelled, its peer falls silent, or it is idle during shutdown.
func (c *conn) watch(ctx glider.Context) {
	defer c.Close()
	limits := c.server.limits
	keepalive := time.NewTicker(limits.keepalive)
	defer keepalive.Stop()
	draining := c.server.accepting.Done()
	var recheck <-chan time.Time
	for silent := 0; silent < silentProbes; {
		select {
		case <-c.ctx.Done():
			return
		case <-draining:
			draining, recheck = nil, time.After(0)
		case <-recheck:
			// Closing the moment that a command ends would turn OpenSSH's goodbye into an error.
			if c.commands.Load() == 0 && time.Since(*c.lastUsed.Load()) > limits.linger {
				return
			}
			recheck = time.After(limits.linger / 10)
		case <-keepalive.C:
			peer, authenticated := ctx.Value(glider.ContextKeyConn).(*ssh.ServerConn)
			if c.heard.Swap(false) || !authenticated {
				silent = 0
			} else if silent++; silent == 1 {
				// Any reply counts as heard, and an error means that the connection is already closing.
				c.server.work.Go(func() { _, _, _ = peer.SendRequest(keepaliveRequest, true, nil) })
			}
		}
	}
	c.server.config.Log.Info("dropped a silent SSH client", "remote", c.RemoteAddr().String())
}
