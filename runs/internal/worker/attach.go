package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hashicorp/yamux"

	"github.com/bailey-forge/bailey/runs/internal/shell"
	"github.com/bailey-forge/bailey/sandbox"
)

// Shell stands among the ports of [Client.Attach] for a new session of package shell.
const Shell = 0

// shellGuest is what a command's sandbox starts for each such session.
var shellGuest = []string{sandbox.BinaryPath, shell.ServeCommand}

// attachment asks for a connection into the running command's sandbox. The worker answers with one byte,
// and after a yes the stream is that connection.
type attachment struct{ Port uint16 }

const (
	notAttached byte = iota
	attached
)

// Attach connects to a port in the running command's sandbox. The error is [sandbox.ErrNoAnswer] if
// nothing listens there, or if the command has not begun or has ended.
func (c *Client) Attach(ctx context.Context, port uint16) (net.Conn, error) {
	stream, err := c.session.OpenStream()
	if err != nil {
		return nil, fmt.Errorf("lost the worker: %w", err)
	}
	conn := relayed{stream}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	var answer [1]byte
	if err = json.NewEncoder(conn).Encode(request{Attach: &attachment{port}}); err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	switch {
	case !stop():
		return nil, context.Cause(ctx)
	case err != nil:
		err = fmt.Errorf("lost the worker: %w", err)
	case answer[0] != attached:
		err = sandbox.ErrNoAnswer
	default:
		return conn, nil
	}
	conn.Close()
	return nil, err
}

func (w *workspace) attach(stream *yamux.Stream, a attachment) {
	conn, err := w.connect(a.Port)
	if err != nil {
		if !errors.Is(err, sandbox.ErrNoAnswer) {
			w.host.Log.Warn("cannot connect to a sandbox", "error", err)
		}
		_, _ = stream.Write([]byte{notAttached}) // the forge notices an answer that does not come
		return
	}
	defer conn.Close()
	if _, err := stream.Write([]byte{attached}); err == nil {
		splice(context.Background(), conn, stream)
	}
}

func (w *workspace) connect(port uint16) (net.Conn, error) {
	w.mu.Lock()
	command := w.command
	if command != nil && port == Shell {
		defer w.mu.Unlock() // a shell that began during a snapshot would not hold still
		return command.Enter()
	}
	w.mu.Unlock()
	if command == nil {
		return nil, sandbox.ErrNoAnswer
	}
	return command.Dial(port)
}
