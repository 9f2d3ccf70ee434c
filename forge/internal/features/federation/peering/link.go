package peering

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

const (
	connectTimeout = 10 * time.Second
	grace          = time.Second
	heartbeat      = 5 * time.Second
	maxSilence     = 20 * time.Second
	maxExchange    = time.Hour
	maxComplaint   = 2000
)

// link is a connection to a peer, which is made when it is needed.
type link struct {
	key    ssh.Signer
	wanted atomic.Int32 // exchanges that nobody has cancelled

	mu     sync.Mutex
	client *ssh.Client
	to     string // its peer's address and key
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
}

// unblock frees a cancelled call that waits for the other side, by closing its connection: but
// never under an exchange that is still wanted, such as a sync beside a watch.
func (l *link) unblock(ctx context.Context, client *ssh.Client) (returned func()) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(grace):
				if l.wanted.Load() == 0 {
					client.Close()
				}
			}
		}
	})
	return func() {
		stop()
		close(done)
	}
}

// session starts the peer's service, on a new connection if the one that there was has died meanwhile.
func (l *link) session(ctx context.Context, peer Peer) (*ssh.Client, *ssh.Session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	to := peer.Address + " " + refs.KeyLine(peer.Key)
	for reused := l.client != nil && l.to == to; ; reused = false {
		if !reused {
			if l.client != nil {
				l.client.Close()
			}
			var err error
			if l.client, err = dial(ctx, peer, l.key); err != nil {
				return nil, nil, err
			}
		}
		client := l.client
		timeout, returned := time.AfterFunc(connectTimeout, func() { client.Close() }), l.unblock(ctx, client)
		session, err := client.NewSession()
		timeout.Stop()
		returned()
		if l.to = to; err == nil {
			return client, session, nil
		} else if !reused || ctx.Err() != nil {
			return nil, nil, cutOff(peer)
		}
	}
}

func dial(ctx context.Context, peer Peer, key ssh.Signer) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	unreachable := func(why string) error {
		return fault.New(fault.Conflict, "cannot reach the peer %s at %s: %s", peer.Name, peer.Address, why).
			Hint("check that it is running, and its address in `peer list`; local work is kept, and sent when it is back")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", peer.Address)
	if err != nil {
		return nil, unreachable(err.Error())
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	client, channels, requests, err := ssh.NewClientConn(conn, peer.Address, &ssh.ClientConfig{
		User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: func(_ string, _ net.Addr, seen ssh.PublicKey) error {
			if refs.KeyLine(seen) == refs.KeyLine(peer.Key) {
				return nil
			}
			return fault.New(fault.Denied, "the forge at %s has the wrong key: it shows %s, and the key of the peer %s is %s",
				peer.Address, ssh.FingerprintSHA256(seen), peer.Name, ssh.FingerprintSHA256(peer.Key)).
				Hint("ask its admin for the output of `forge key`; if that has changed, give it to `peer add %s ADDRESS --key KEY --replace`", peer.Name)
		},
	})
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, refusal
	}
	switch {
	case err == nil:
		return ssh.NewClient(client, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, notAPeer(peer, key)
	case ctx.Err() != nil:
		return nil, unreachable("it is too slow, and timed out after " + connectTimeout.String())
	}
	return nil, unreachable(text.Line(err.Error()))
}

func notAPeer(peer Peer, key ssh.Signer) error {
	return fault.New(fault.Denied, "%s does not know this forge's key as a peer's", peer.Name).
		Hint("an admin there must run `peer add NAME ssh://HOST:PORT --key '%s'`", refs.KeyLine(key.PublicKey()))
}

func cutOff(peer Peer) error {
	return fault.New(fault.Conflict, "the connection to the peer %s was cut midway", peer.Name).Hint("nothing is half applied; try again")
}

// exchange sends a request and any pack, and gives use the reply and what follows that.
func (l *link) exchange(ctx context.Context, peer Peer, request Request, pack func(io.Writer) error, use func(reply, io.Reader) error) error {
	slow := func(why string, limit time.Duration) error {
		return fault.New(fault.Conflict, "the peer %s is too slow: %s %v", peer.Name, why, limit).Hint("nothing is half applied; try again")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxExchange, slow("one exchange timed out after", maxExchange))
	defer cancel()
	l.wanted.Add(1)
	context.AfterFunc(ctx, func() { l.wanted.Add(-1) })
	client, session, err := l.session(ctx, peer)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	defer l.unblock(ctx, client)()
	defer session.Close()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	// Closing a session waits for the other side, and closing its connection does not.
	silence := time.AfterFunc(maxSilence, func() {
		abort(slow("it timed out, after sending nothing for", maxSilence))
		client.Close()
	})
	defer silence.Stop()
	in, _ := session.StdinPipe() // these fail only once the session has started
	out, _ := session.StdoutPipe()
	stream := &lively{Reader: out, silence: silence}
	request.Version, request.Pack = protocolVersion, pack != nil && request.Verb != verbUpload
	done := make(chan error, 1)
	go func() { done <- converse(session, in, bufio.NewReader(stream), request, pack, use) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		session.Close()
		<-done
		return context.Cause(ctx)
	}
	switch said, refused := errors.AsType[complaint](err); {
	case err == nil:
		return nil
	case refused:
		return fault.New(fault.Denied, "the peer %s says: %s", peer.Name, fault.Store(said.error))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errNoService):
		return notAPeer(peer, l.key)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) || (stream.ended && strings.Contains(err.Error(), "truncated")):
		return cutOff(peer)
	}
	return err
}

// complaint is a peer's own words.
type complaint struct{ error }

func complaintOf(answer reply) complaint {
	clean := func(said string) string { return text.Block(jailer.Mask(said[:min(len(said), maxComplaint)])) }
	return complaint{cmp.Or(answer.Fault.Receive(maxComplaint, clean), errors.New(clean(answer.Error)))}
}

var errNoService = errors.New("the command is unknown there")

func converse(session *ssh.Session, in io.WriteCloser, out *bufio.Reader, request Request, pack func(io.Writer) error, use func(reply, io.Reader) error) error {
	stderr, _ := session.StderrPipe()
	if err := session.Start(Command); err != nil {
		return io.ErrUnexpectedEOF
	}
	sent := make(chan error, 1)
	go func() {
		err := writeMessage(in, request)
		if err == nil && pack != nil {
			err = pack(in)
		}
		sent <- err
		in.Close()
	}()
	var answer reply
	err := readMessage(out, &answer)
	if errors.Is(err, io.ErrUnexpectedEOF) && errors.As(session.Wait(), new(*ssh.ExitError)) {
		if said, _ := io.ReadAll(io.LimitReader(stderr, maxComplaint)); !strings.Contains(string(said), "shutting down") {
			err = errNoService // it took the key for an actor's, or has dropped the peer
		}
	}
	if err == nil && answer.Error != "" {
		err = complaintOf(answer)
	}
	if err == nil {
		err = use(answer, out)
	}
	session.Close()
	<-sent // a failure to send shows in the reply
	return err
}

// lively times each wait for a peer, and not what this forge does between them.
type lively struct {
	io.Reader
	silence *time.Timer
	ended   bool
}

func (l *lively) Read(p []byte) (int, error) {
	l.silence.Reset(maxSilence)
	n, err := l.Reader.Read(p)
	l.silence.Stop()
	l.ended = err != nil
	return n, err
}

// Wake has a peer sync the repositories that it follows from this forge.
func Wake(ctx context.Context, key ssh.Signer, peer Peer) error {
	l := &link{key: key}
	defer l.close()
	return l.exchange(ctx, peer, Request{Verb: VerbWake}, nil, func(reply, io.Reader) error { return nil })
}
