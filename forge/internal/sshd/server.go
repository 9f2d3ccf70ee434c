// Package sshd is an SSH server that does one thing: it runs a command for a known public key.
//
// It offers no forwarding, agent or subsystem, and takes only GIT_PROTOCOL from the
// client's environment. gliderlabs/ssh runs each connection, but three of its defaults are replaced:
//
//   - Its accept loop, whose shutdown forgets handshakes and waits for idle clients.
//   - Its key handler, which shares one set of permissions among all the keys that a client offers.
//   - Its sessions, which accept agent requests and cannot tell when one channel of many closes.
package sshd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"runtime/debug"
	"sync"
	"time"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// Config is what the forge supplies.
type Config struct {
	HostKey ssh.Signer
	// Known says whether a key, named by its SHA256 fingerprint, may connect. It is also asked about
	// keys that the client has not proved, and a connection outlives its answer: Handle must check again.
	Known func(ctx context.Context, fingerprint string) bool
	// Handle runs one command. When the client hangs up, ctx ends and reads and writes fail.
	Handle func(ctx context.Context, s Session) (exit int)
	Log    *slog.Logger

	// Each limit is off when it is zero.
	Connections int           // that have authenticated
	Commands    int           // that Handle takes from one key at once. A few more reach it, to be told so
	Timeout     time.Duration // for a client that stands still
}

// Session is one command from an authenticated client.
type Session struct {
	Fingerprint string // of the key that signed the handshake
	Command     string // as sent; empty when the client asked for a shell
	GitProtocol string
	In          io.Reader // ends in io.EOF only if the client finished its input
	Out, Err    io.Writer
	Terminal    *Terminal     // nil unless the client asked for one
	Signals     <-chan string // that the client sends, by their names without SIG
	// ExpectProgress makes the command end if, from now on, its client leaves its output unread for
	// [Config.Timeout], or with inputToo sends nothing that it waits for.
	ExpectProgress func(inputToo bool)
	// CutOff breaks the connection, which is all that ends a read or a write on a client that has frozen.
	CutOff func()
}

type limits struct {
	handshakes int           // connections that have not yet authenticated
	spare      int           // channels of one key, beyond its commands
	handshake  time.Duration // long enough to confirm a host key and type a passphrase
	keepalive  time.Duration // silence before a probe; silentProbes of these drop the peer
	linger     time.Duration // at shutdown, the time that a client gets to hang up by itself
}

// A thousand agents may connect at once.
var defaultLimits = limits{
	handshakes: 4096, spare: 64,
	handshake: 2 * time.Minute, keepalive: 30 * time.Second, linger: 500 * time.Millisecond,
}

// Server serves SSH until [Server.Shutdown].
type Server struct {
	config Config
	limits limits
	ssh    *glider.Server

	// Shutdown ends these in order: take no more work, cancel commands, cut connections.
	accepting, commands, connections context.Context
	drain, cancel, cut               context.CancelFunc

	mu   sync.Mutex // orders new work before or after the start of shutdown
	work sync.WaitGroup
	// When one is full, the address or key with the most connections loses its oldest.
	handshakes, connected *fair.ConnLimit
	channels              fair.Queues // by key, since the library buffers up to 2 MiB for each
}

// New returns a server that is not yet listening.
func New(config Config) *Server { return newServer(config, defaultLimits) }

func newServer(config Config, limits limits) *Server {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Connections, config.Commands = cmp.Or(config.Connections, math.MaxInt32), cmp.Or(config.Commands, math.MaxInt32)
	config.Timeout = cmp.Or(config.Timeout, math.MaxInt64)
	channels := config.Commands + limits.spare
	s := &Server{
		config: config, limits: limits, channels: fair.Queues{Working: channels, Open: channels},
		handshakes: fair.NewConnLimit(min(limits.handshakes, config.Connections)), connected: fair.NewConnLimit(config.Connections),
	}
	s.accepting, s.drain = context.WithCancel(context.Background())
	s.commands, s.cancel = context.WithCancel(context.Background())
	s.connections, s.cut = context.WithCancel(context.Background())
	s.ssh = &glider.Server{
		Version:                    "Bailey",
		HostSigners:                []glider.Signer{withoutSHA1(config.HostKey)},
		ServerConfigCallback:       s.handshakeConfig,
		KeyboardInteractiveHandler: explainRefusal,
		ChannelHandlers:            map[string]glider.ChannelHandler{"session": s.serveChannel},
		ConnCallback: func(ctx glider.Context, c net.Conn) net.Conn {
			ctx.SetValue(connKey{}, c)
			s.work.Go(func() { c.(*conn).watch(ctx) })
			return c
		},
		ConnectionFailedCallback: func(c net.Conn, err error) {
			config.Log.Debug("SSH handshake failed", "remote", c.RemoteAddr().String(), "error", err)
		},
	}
	return s
}

// Serve accepts connections on l, and closes it. It returns nil once shutdown begins.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	if !s.begin() {
		return nil
	}
	defer s.work.Done()
	defer context.AfterFunc(s.accepting, func() { l.Close() })()
	for {
		socket, err := l.Accept()
		switch {
		case err == nil:
			s.accept(socket)
		case s.accepting.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as running out of descriptors, which passes
			s.config.Log.Warn("cannot accept an SSH connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) accept(socket net.Conn) {
	c := newConn(s, socket)
	s.handshakes.Join(fair.Origin(socket.RemoteAddr()), c)
	s.work.Go(func() {
		defer c.Close()
		defer s.recoverPanic(nil)
		s.ssh.HandleConn(c)
	})
}

// begin counts one piece of work that Shutdown waits for, unless it is too late.
func (s *Server) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.accepting.Err() != nil {
		return false
	}
	s.work.Add(1)
	return true
}

// Shutdown refuses new work and waits until running commands have ended and their clients have
// their output. If ctx ends first, it cancels the commands, waits for them and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.drain()
	s.mu.Unlock()
	defer s.cut()
	defer s.cancel()
	done := make(chan struct{})
	go func() {
		s.work.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	// A cancelled command gets a moment to say why. Closing the connections frees one that is stuck on its client.
	s.cancel()
	defer time.AfterFunc(2*s.limits.linger, s.cut).Stop()
	<-done
	return ctx.Err()
}

// recoverPanic, when deferred, keeps one client's panic from ending the forge.
func (s *Server) recoverPanic(then func()) {
	if cause := recover(); cause != nil {
		s.config.Log.Error("panic while serving SSH", "panic", cause, "stack", string(debug.Stack()))
		if then != nil {
			then()
		}
	}
}
