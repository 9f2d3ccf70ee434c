package sshcmd

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	ctrlC = 3
	// typedAhead is how many reads of keys are kept for a shell that has yet to open.
	typedAhead = 256
)

var errTerminal = fault.New(fault.Usage, "only `run shell` takes input from a terminal").Hint("leave out ssh's -t, or add -T")

// stdioOf gives a command its streams. A client with a terminal has turned off its own handling of lines and of Ctrl-C, so that is done here.
func stdioOf(ctx context.Context, s sshd.Session, interrupt context.CancelCauseFunc) command.Stdio {
	if s.Terminal == nil {
		return command.Stdio{In: s.In, Out: s.Out, Err: s.Err, Signals: s.Signals}
	}
	k := &keyboard{typed: make(chan []byte, typedAhead)}
	go k.listen(ctx, s.In, interrupt)
	return command.Stdio{In: noInput{}, Out: screen{s.Out}, Err: screen{s.Err}, Signals: s.Signals,
		Terminal: &command.Terminal{Name: s.Terminal.Name, Size: s.Terminal.Size, Resized: s.Terminal.Resized, Keys: k, Screen: s.Out}}
}

type keyboard struct {
	taken  atomic.Bool
	typed  chan []byte
	unread []byte
}

func (k *keyboard) listen(ctx context.Context, in io.Reader, interrupt context.CancelCauseFunc) {
	defer close(k.typed)
	for buffer := make([]byte, 4<<10); ; {
		n, err := io.ReadAtLeast(in, buffer, 1)
		if err != nil {
			return
		}
		if !k.taken.Load() && bytes.IndexByte(buffer[:n], ctrlC) >= 0 {
			interrupt(fault.New(fault.Conflict, "interrupted").Hint("the command may have taken effect; check before you repeat it"))
		}
		select {
		case k.typed <- bytes.Clone(buffer[:n]):
		case <-ctx.Done():
			return
		}
	}
}

func (k *keyboard) Read(p []byte) (int, error) {
	if k.taken.Store(true); len(k.unread) == 0 {
		if k.unread = <-k.typed; k.unread == nil {
			return 0, io.EOF
		}
	}
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

type noInput struct{}

func (noInput) Read([]byte) (int, error) { return 0, errTerminal }

// screen starts each line at the left edge.
type screen struct{ to io.Writer }

func (s screen) Write(p []byte) (int, error) {
	if _, err := s.to.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}
