package command

import (
	"context"
	"io"
)

// Terminal is the user's, when their client has asked for one.
type Terminal struct {
	Name    string // as in $TERM
	Size    Size
	Resized <-chan Size
	Keys    io.Reader // as they are typed. Until the first Read, Ctrl-C ends the command
	Screen  io.Writer // which adds nothing to a line's end
}

// Size is that of a terminal, in characters.
type Size = struct{ Columns, Rows uint16 }

type consoleKey struct{}

// Console gives the streams of a command line to an operation that converses with its user.
// There are none when the caller wants the result alone, as with --json.
func Console(ctx context.Context) (stdio Stdio, ok bool) {
	stdio, ok = ctx.Value(consoleKey{}).(Stdio)
	if counted, isCounted := stdio.In.(interface{ StopCounting() }); isCounted {
		counted.StopCounting() // such input does not stay in memory
	}
	return stdio, ok
}
