package scrub

import (
	"cmp"
	"io"
	"strings"
)

// A Writer takes values out of a stream, wherever the writes cut them. It holds back only what could be the start of one.
type Writer struct {
	To  io.Writer
	Set *Set
	// Mask takes the place of each value. If it is empty, stars do, so that the stream keeps its length.
	Mask string
	// Found is set once there has been a value.
	Found bool

	held []byte
	out  []byte // kept for its room
}

func (w *Writer) Write(p []byte) (int, error) {
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}
	return len(p), w.pass(data, false)
}

// Close passes on what is held back.
func (w *Writer) Close() error { return w.pass(w.held, true) }

func (w *Writer) pass(data []byte, last bool) (err error) {
	done := 0
	w.out = w.out[:0]
	settled := w.Set.scan(data, last, func(start, end int) bool {
		w.out = append(append(w.out, data[done:start]...), cmp.Or(w.Mask, strings.Repeat("*", end-start))...)
		done, w.Found = end, true
		return true
	})
	out := data[:settled]
	if done > 0 {
		w.out = append(w.out, data[done:settled]...)
		out = w.out
	}
	if len(out) > 0 {
		_, err = w.To.Write(out)
	}
	w.held = append(w.held[:0], data[settled:]...)
	return err
}
