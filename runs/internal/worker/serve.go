package worker

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/sandbox"
)

// Host is the [Worker] on this machine. Set its fields before its first job.
type Host struct {
	Executor     sandbox.Executor
	Name         string // of a node, in messages
	Dir          string // has a folder of caches for each repository
	Hide, Mounts []string
	Log          *slog.Logger
	// Objects returns a repository's objects folder, which sandboxes borrow from and must be able to read.
	// It is nil on a node of a cluster, which fetches a copy.
	Objects func(repo string) string

	wasFull atomic.Bool // a job has found the disk full
}

const (
	// Heartbeat is the longest that a node leaves its connection silent.
	Heartbeat = 10 * time.Second
	// dyingTime is how long a node holds back the news that a sandbox was killed. A machine that goes down kills its processes
	// in any order, and the forge must see the loss of a node, not a command that failed.
	dyingTime = time.Second
)

// Connect implements [Worker] with a goroutine.
func (h *Host) Connect() (io.ReadWriteCloser, error) {
	forge, worker := net.Pipe()
	go h.Serve(worker)
	return forge, nil
}

// Serve executes one job. It returns when the connection has closed, and no process of the job is left.
func (h *Host) Serve(conn io.ReadWriteCloser) {
	config := sessionConfig()
	config.EnableKeepAlive, config.KeepAliveInterval = h.onNode(), Heartbeat
	session, err := yamux.Server(conn, config)
	if err != nil {
		conn.Close()
		return
	}
	defer session.Close()
	w := &workspace{host: h, forge: session}
	defer w.close(false)
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		serving.Go(func() { w.answer(stream) })
	}
}

func (w *workspace) answer(stream *yamux.Stream) {
	defer stream.Close()
	var r request
	if line, err := bufio.NewReader(stream).ReadBytes('\n'); err != nil || json.Unmarshal(line, &r) != nil {
		return
	}
	if r.Attach != nil {
		w.attach(stream, *r.Attach)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, stream) // until the forge closes its side, or is gone
		cancel()
	}()
	frames := &inside.Conn{Stream: stream}
	data, log := frames.Writer(inside.Stdout), frames.Writer(inside.Stderr)
	var result sandbox.Result
	var err error
	switch {
	case r.Open != nil:
		err = w.open(ctx, *r.Open, log)
	case r.Close != nil:
		w.close(r.Close.Discard)
	case w.folder == nil:
		err = errors.New("the job has no workspace")
	case r.Run != nil:
		result, err = w.run(ctx, *r.Run, log)
	case r.Git != nil:
		err = w.gitBesideCommand(ctx, *r.Git, data, log)
	}
	answer := replyOf(result, err)
	if answer.DiskFull {
		w.host.wasFull.Store(true)
	}
	if w.host.onNode() && ctx.Err() == nil && (result.ExitCode > 128 || answer.Failure != "" || (r.Open != nil && err != nil)) {
		time.Sleep(dyingTime)
	}
	if frames.Send(inside.Exit, []byte{0}) == nil {
		_ = json.NewEncoder(stream).Encode(answer) // the forge notices a reply that does not come
	}
}

// dial connects to one of the ports that the forge serves for this job.
func (w *workspace) dial(port uint16) (*yamux.Stream, error) {
	stream, err := w.forge.OpenStream()
	if err != nil {
		return nil, err
	}
	return stream, binary.Write(stream, binary.BigEndian, port)
}

// relay carries each connection that a sandbox makes to a port over to the forge.
func (w *workspace) relay(port uint16) sandbox.Service {
	return func(l net.Listener) {
		ctx, cancel := context.WithCancel(context.Background())
		var relaying sync.WaitGroup
		defer relaying.Wait()
		defer cancel()
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			relaying.Go(func() {
				defer conn.Close()
				if stream, err := w.dial(port); err == nil {
					splice(ctx, conn, stream)
				}
			})
		}
	}
}

// splice lets the sandbox close its side alone, as a client of a tunnel may. The forge's close ends both.
func splice(ctx context.Context, conn net.Conn, stream *yamux.Stream) {
	hangUp := func() {
		conn.Close()
		_ = stream.SetDeadline(time.Now()) // a stream always takes one
	}
	defer context.AfterFunc(ctx, hangUp)()
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(stream, conn) // either side may end a connection at any time
		stream.Close()
	})
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, stream, make([]byte, 128<<10)) // a socket that is seen as one ignores the buffer
	_, _ = io.Copy(io.Discard, stream)                                             // or the forge would wait for ever to write to a client that has gone
	hangUp()
	sending.Wait()
}
