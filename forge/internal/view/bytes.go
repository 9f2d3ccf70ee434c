package view

import (
	"bytes"
	"context"
	"io"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/artifact"
)

const maxBytesInJSON = 16 << 20

// Bytes sends what write writes to a caller who takes a stream, and otherwise returns it, up to a limit.
func Bytes(ctx context.Context, write func(io.Writer) error) (api.Raw, error) {
	if live := command.Live(ctx); live != nil {
		return api.Raw{}, write(live)
	}
	var kept boundedBuffer
	err := write(&kept)
	if kept.overflowed {
		return api.Raw{}, fault.New(fault.Limit, "this is past the limit of %d MiB for JSON", maxBytesInJSON>>20).Hint("run the command without --json, or download it from its page")
	}
	return api.Raw{Content: kept.buffer.Bytes()}, err
}

// PrintBytes prints nothing, since [Bytes] has.
func PrintBytes(*command.Printer, api.Raw) {}

type boundedBuffer struct {
	buffer     bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.overflowed = b.overflowed || b.buffer.Len()+len(p) > maxBytesInJSON; b.overflowed {
		return 0, io.ErrShortWrite
	}
	return b.buffer.Write(p)
}

// Artifact describes one.
func Artifact(a artifact.Artifact) api.Artifact {
	return api.Artifact{ID: a.ID, Name: a.Name, Size: a.Size, SHA256: a.SHA256, Created: a.Created, Run: a.Run, Check: a.Check}
}
