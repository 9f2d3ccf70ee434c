package sshd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

const keepaliveRequest = "keepalive@openssh.com"

var errHungUp = fmt.Errorf("the client hung up: %w", io.ErrUnexpectedEOF)

// serveChannel answers one channel's requests until the client closes it.
func (s *Server) serveChannel(_ *glider.Server, peer *ssh.ServerConn, offer ssh.NewChannel, connCtx glider.Context) {
	c := connOf(connCtx)
	defer s.recoverPanic(c.cancel)
	fingerprint := peer.Permissions.Extensions[fingerprintKey]
	done, err := s.channels.Take(context.Background(), fingerprint) // which never waits
	if err != nil {
		_ = offer.Reject(ssh.ResourceShortage, err.Error()) // fails only on a closed connection
		return
	}
	defer done()
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancelCause(s.commands)
	defer hangUp(nil)
	stall := &stallWatch{limit: s.config.Timeout}
	signals := make(chan string, 8)
	session := Session{
		Signals:        signals,
		Fingerprint:    fingerprint,
		In:             &input{channel: channel, conn: c, hangUp: hangUp, stall: stall},
		Out:            &output{w: channel, stall: stall},
		Err:            &output{w: channel.Stderr(), stall: stall},
		ExpectProgress: stall.start,
		CutOff:         c.cancel,
	}
	stall.abort = sync.OnceFunc(func() {
		stalled := fair.Stalled(s.config.Timeout)
		defer time.AfterFunc(s.limits.linger, func() { // a client that reads nothing cannot be told
			hangUp(stalled)
			channel.Close()
		}).Stop()
		fmt.Fprintf(session.Err, "bailey: %v\n", stalled)
		hangUp(stalled)
		finish(channel, 1)
	})
	if !configure(&session, requests) {
		return
	}
	if !s.begin() {
		go ssh.DiscardRequests(requests)
		fmt.Fprint(session.Err, "bailey: the forge is shutting down, and did not run this command\nhint: try again when it is back\n")
		finish(channel, 1)
		return
	}
	c.commands.Add(1)
	defer c.commands.Add(-1)
	defer func() { c.lastUsed.Store(new(time.Now())) }()
	go func() {
		defer s.work.Done()
		finish(channel, s.handle(ctx, session))
	}()
	// The client closes its side when it hangs up, or once it has written out all that we sent.
	passOn(requests, session.Terminal, signals)
}

// configure reads requests up to the one that starts the command, and reports whether that came.
func configure(session *Session, requests <-chan *ssh.Request) bool {
	for request := range requests {
		var accepted, start bool
		switch request.Type {
		case "env":
			var variable struct{ Name, Value string }
			if accepted = ssh.Unmarshal(request.Payload, &variable) == nil && variable.Name == "GIT_PROTOCOL"; accepted {
				session.GitProtocol = variable.Value
			}
		case "exec":
			var exec struct{ Command string }
			if start = ssh.Unmarshal(request.Payload, &exec) == nil; start {
				session.Command = exec.Command
			}
		case "pty-req":
			session.Terminal = readTerminal(request.Payload)
			accepted = session.Terminal != nil
		case "shell":
			start = true
		}
		if request.Reply(accepted || start, nil) == nil && start {
			return true
		}
	}
	return false
}

func (s *Server) handle(ctx context.Context, session Session) (exit int) {
	defer s.recoverPanic(func() {
		fmt.Fprint(session.Err, "bailey: the forge failed while running this command\nhint: ask the forge's admin to look in its log\n")
		exit = 1
	})
	return s.config.Handle(ctx, session)
}

// finish ends a command. It fails only if the client has gone.
func finish(channel ssh.Channel, exit int) {
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(exit)}))
	channel.Close()
}

// input tells a hang-up from the end of input. The library gives io.EOF for both, and half of a
// comment must not pass for the whole.
type input struct {
	channel ssh.Channel
	conn    *conn
	hangUp  context.CancelCauseFunc
	stall   *stallWatch
}

func (in *input) Read(p []byte) (int, error) {
	in.stall.count(1, 0)
	defer in.stall.count(-1, 0)
	n, err := in.channel.Read(p)
	if errors.Is(err, io.EOF) {
		// Sending fails on a closed channel. No reply is asked for, so this costs no round trip.
		if _, closed := in.channel.SendRequest(keepaliveRequest, false, nil); closed != nil || in.conn.ctx.Err() != nil {
			in.hangUp(nil)
			return n, errHungUp
		}
	}
	return n, err
}

// output makes a stream safe for several goroutines: the library reuses one buffer for its writes.
type output struct {
	mu    sync.Mutex
	w     io.Writer
	stall *stallWatch
}

func (out *output) Write(p []byte) (int, error) {
	out.mu.Lock()
	defer out.mu.Unlock()
	out.stall.count(0, 1)
	defer out.stall.count(0, -1)
	return out.w.Write(p)
}
