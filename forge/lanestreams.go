package forge

import (
	"cmp"
	"context"
	"io"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// clientStream is a stream on which a call may have to wait. Its caller's other calls go on meanwhile.
type clientStream struct {
	ctx  context.Context
	turn *fair.Turn
	move func([]byte) (int, error)
}

func fromClient(ctx context.Context, in io.Reader) io.Reader {
	return clientStream{ctx, shareOf(ctx).turn, in.Read}
}

// toClient is only for output that streams. A call whose answer lies in memory keeps its turn until that has left.
func toClient(ctx context.Context, out io.Writer) io.Writer {
	return clientStream{ctx, shareOf(ctx).turn, out.Write}
}

func (c clientStream) Read(p []byte) (n int, err error) {
	ended := c.turn.Await(c.ctx, func() { n, err = c.move(p) })
	return n, cmp.Or(err, ended)
}

func (c clientStream) Write(p []byte) (int, error) { return c.Read(p) }

// keptInput is input that a call keeps in memory. Only a few calls of one caller may have much of that.
type keptInput struct {
	ctx     context.Context
	from    io.Reader
	size    int
	streams bool // the rest of it is not kept
}

func kept(ctx context.Context, in io.Reader) *keptInput { return &keptInput{ctx: ctx, from: in} }

func (k *keptInput) Read(p []byte) (int, error) {
	if k.size > largeInput && !k.streams {
		if err := shareOf(k.ctx).growLarge(k.ctx); err != nil {
			return 0, err
		}
	}
	n, err := k.from.Read(p)
	k.size += n
	return n, err
}

// growLarge waits for a turn that lasts until ctx ends.
func (s *share) growLarge(ctx context.Context) (err error) {
	if s.large.Swap(true) {
		return nil
	}
	// Those that it waits for may need its turn to finish.
	ended := s.turn.Await(ctx, func() {
		var done func()
		if done, err = s.lanes.large.Take(ctx, s.queue); err == nil {
			context.AfterFunc(ctx, done)
		}
	})
	return cmp.Or(err, ended)
}
