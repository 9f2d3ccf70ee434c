package view

import (
	"context"
	"io"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/text"
)

// LiveText is where a program's output may be shown as it comes, or nil.
func LiveText(ctx context.Context) io.Writer {
	if w := command.Live(ctx); w != nil {
		return &escaping{w: w}
	}
	return nil
}

// escaping keeps a program's output from driving a terminal. It holds back a character that a write cuts in two.
type escaping struct {
	w    io.Writer
	rest []byte
}

func (e *escaping) Write(p []byte) (int, error) {
	e.rest = append(e.rest, p...)
	data := e.rest
	end := len(data)
	for i := max(end-utf8.UTFMax+1, 0); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			end = min(end, i)
		}
	}
	_, err := io.WriteString(e.w, text.Block(string(data[:end])))
	e.rest = data[end:]
	return len(p), err
}
