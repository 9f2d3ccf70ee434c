package gateway

import (
	"encoding/base64"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	hidden = "[key hidden]"
	// A key shorter than this is a stand-in like "none", which a model may write as a word of its own.
	minSecret = 8
)

// A scrubber takes a key out of a stream, wherever the writes cut it: plain, escaped for JSON or a
// URL, or in base64. It holds back only what could be the key's start.
type scrubber struct {
	to     io.Writer
	forms  []string
	starts [256]bool
	held   []byte
	out    []byte // kept for its room
}

func newScrubber(to io.Writer, key string) *scrubber {
	s := &scrubber{to: to}
	if len(key) < minSecret {
		return s
	}
	s.forms = []string{key}
	for skip := range 3 { // base64 spells it in one of three ways, by where it starts
		if rest := key[skip:]; len(rest) >= minSecret {
			whole := []byte(rest[:len(rest)/3*3])
			s.forms = append(s.forms, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
		}
	}
	s.forms = slices.Compact(s.forms)
	s.starts['\\'], s.starts['%'] = true, true
	for _, form := range s.forms {
		s.starts[form[0]] = true
	}
	return s
}

func (s *scrubber) Write(p []byte) (int, error) {
	return len(p), s.pass(append(s.held, p...), false)
}

func (s *scrubber) Close() error { return s.pass(s.held, true) }

func (s *scrubber) pass(data []byte, last bool) error {
	out, at := s.out[:0], 0
scan:
	for at < len(data) {
		if s.starts[data[at]] {
			for _, form := range s.forms {
				switch n, undecided := spelled(data[at:], form); {
				case n > 0:
					out = append(out, hidden...)
					at += n
					continue scan
				case undecided && !last:
					break scan
				}
			}
		}
		out = append(out, data[at])
		at++
	}
	s.held, s.out = slices.Delete(data, 0, at), out
	_, err := s.to.Write(out)
	return err
}

// spelled returns how many bytes at the start of data spell secret, or that data ends too soon to tell.
func spelled(data []byte, secret string) (n int, undecided bool) {
	for i := range len(secret) {
		if n == len(data) {
			return 0, true
		}
		b, size := data[n], 1
		if b != secret[i] {
			b, size = unescape(data[n:])
		}
		if size == 0 || b != secret[i] {
			return 0, size == 0
		}
		n += size
	}
	return n, false
}

// unescape reads \/, \u002f or %2f. The size is zero if data ends within one.
func unescape(data []byte) (b byte, size int) {
	var digits int
	switch {
	case data[0] == '%':
		digits, size = 1, 3
	case data[0] != '\\':
		return data[0], 1
	case len(data) > 1 && data[1] != 'u':
		return data[1], 2
	default:
		digits, size = 2, 6
	}
	if len(data) < size {
		return 0, 0
	}
	code, err := strconv.ParseUint(string(data[digits:size]), 16, 8)
	if err != nil {
		return data[0], 1
	}
	return byte(code), size
}

// scrubbed is for errors and headers, which quote parts of a key too. No model wrote them, so a
// match by chance does no harm.
func scrubbed(text, key string) string {
	var out strings.Builder
	s := newScrubber(&out, key)
	_ = s.pass([]byte(text), true)        // a Builder does not fail
	text, size := out.String(), minSecret // a shorter key is a stand-in, as for a local server
	parts := map[string]bool{}
	for i := 0; i+size <= len(key); i++ {
		parts[strings.ToLower(key[i:i+size])] = true
	}
	out.Reset()
	end := -1 // of the parts found so far
	for i := range len(text) {
		if i+size <= len(text) && parts[strings.ToLower(text[i:i+size])] {
			if i > end {
				out.WriteString(hidden)
			}
			end = i + size
		}
		if i >= end {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}
