// Package capped keeps a bounded part of another program's output. Its writers never fail, so the program never blocks.
package capped

import "bytes"

// Start keeps the first Limit bytes.
type Start struct {
	Limit int
	kept  []byte
}

func (s *Start) Write(p []byte) (int, error) {
	s.kept = append(s.kept, p[:min(len(p), s.Limit-len(s.kept))]...)
	return len(p), nil
}

func (s *Start) String() string { return string(s.kept) }

// End keeps at most the last Limit bytes. It drops whole lines, so that no secret is cut in two before it is masked.
type End struct {
	Limit int
	kept  []byte
}

func (e *End) Write(p []byte) (int, error) {
	e.kept = append(e.kept, p...)
	if excess := len(e.kept) - e.Limit; excess > 0 {
		_, e.kept, _ = bytes.Cut(e.kept[excess:], []byte("\n"))
	}
	return len(p), nil
}

func (e *End) String() string { return string(e.kept) }
