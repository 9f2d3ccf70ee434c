package command

import (
	"context"
	"io"

	"github.com/bailey-forge/bailey/internal/text"
)

type liveKey struct{}

// WithLive gives an operation the terminal of a caller who wants plain output.
func WithLive(ctx context.Context, stdio Stdio) context.Context {
	return context.WithValue(ctx, liveKey{}, Stdio{Out: escaping{stdio.Out}, Err: escaping{stdio.Err}})
}

// Live returns the streams on which an operation may show text before it returns, if its caller has any.
// They escape what could drive a terminal.
func Live(ctx context.Context) (Stdio, bool) {
	stdio, ok := ctx.Value(liveKey{}).(Stdio)
	return stdio, ok
}

type escaping struct{ w io.Writer }

func (e escaping) Write(p []byte) (int, error) {
	_, err := io.WriteString(e.w, text.Block(string(p)))
	return len(p), err
}
