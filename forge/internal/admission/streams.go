package admission

import (
	"context"
	"io"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// clientStream lends the call's turn to the caller's other calls while it waits for a slow client.
type clientStream struct {
	ctx  context.Context
	turn *fair.Turn
	move func([]byte) (int, error)
}

// FromClient wraps input on which a call may have to wait.
func FromClient(ctx context.Context, in io.Reader) io.Reader {
	return clientStream{ctx, admittedIn(ctx).turn, in.Read}
}

// ToClient wraps output that streams. A call whose answer lies in memory must keep its turn until that is sent.
func ToClient(ctx context.Context, out io.Writer) io.Writer {
	return clientStream{ctx, admittedIn(ctx).turn, out.Write}
}

func (c clientStream) Read(p []byte) (n int, err error) {
	waitErr := c.turn.Await(c.ctx, func() { n, err = c.move(p) })
	if err != nil {
		return n, err
	}
	return n, waitErr
}

func (c clientStream) Write(p []byte) (int, error) { return c.Read(p) }

// MemoryReader is input that a call keeps in memory. Only a few calls of one caller may hold much of it at once.
type MemoryReader struct {
	ctx       context.Context
	from      io.Reader
	size      int
	uncounted bool
}

// InMemory counts what is read from in.
func InMemory(ctx context.Context, in io.Reader) *MemoryReader {
	return &MemoryReader{ctx: ctx, from: in}
}

// StopCounting says that the rest of the input is not kept in memory.
func (m *MemoryReader) StopCounting() { m.uncounted = true }

func (m *MemoryReader) Read(p []byte) (int, error) {
	if m.size > largeInput && !m.uncounted {
		if err := admittedIn(m.ctx).takeLarge(m.ctx); err != nil {
			return 0, err
		}
	}
	n, err := m.from.Read(p)
	m.size += n
	return n, err
}

// takeLarge waits for a turn to hold a large input, which lasts until ctx ends.
func (a *admitted) takeLarge(ctx context.Context) (err error) {
	if a.hasLarge.Swap(true) {
		return nil
	}
	// The calls that it waits for may need its turn in order to finish.
	waitErr := a.turn.Await(ctx, func() {
		var done func()
		if done, err = a.gate.large.Take(ctx, a.caller); err == nil {
			context.AfterFunc(ctx, done)
		}
	})
	if err != nil {
		return err
	}
	return waitErr
}
