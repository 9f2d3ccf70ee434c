// Package output carries what a command prints: masked, kept out of memory, and shown once.
package output

import (
	"bytes"
	"io"

	"github.com/bailey-forge/bailey/jailer"
)

const (
	// Past maxHeld bytes with no safe place to cut, all but the last margin go on. No secret is longer than that.
	maxHeld = 256 << 10
	margin  = 16 << 10
)

// Masker masks secrets in a stream, wherever the writes cut them. It passes on whole lines, and
// holds a private key from its first line to its last.
type Masker struct {
	To io.Writer
	// Jailer, if set, also knows the secrets of its repository.
	Jailer *jailer.Jailer

	held    []byte
	scanned int // held[:scanned] is whole lines
	inKey   bool
}

func (m *Masker) Write(p []byte) (int, error) {
	searched, safe := len(m.held), 0
	m.held = append(m.held, p...)
	for {
		n := bytes.IndexAny(m.held[searched:], "\r\n")
		if n < 0 {
			break
		}
		searched += n + 1
		m.follow(m.held[m.scanned:searched])
		if m.scanned = searched; !m.inKey {
			safe = searched
		}
	}
	err := m.pass(safe)
	if len(m.held) > maxHeld && err == nil {
		masked := []byte(m.mask(string(m.held)))
		cut := max(len(masked)-margin, 0)
		_, err = m.To.Write(masked[:cut])
		m.held, m.scanned, m.inKey = masked[cut:], 0, false
		m.follow(m.held)
	}
	return len(p), err
}

func (m *Masker) mask(text string) string {
	if m.Jailer == nil {
		return jailer.Mask(text)
	}
	return m.Jailer.Mask(text)
}

func (m *Masker) follow(line []byte) {
	if !bytes.Contains(line, []byte("-----")) {
		return
	}
	line = bytes.ToUpper(line)
	begin, end := bytes.LastIndex(line, []byte("-----BEGIN")), bytes.LastIndex(line, []byte("-----END"))
	if begin > end {
		m.inKey = bytes.Contains(line[begin:], []byte("PRIVATE KEY"))
	} else if end >= 0 {
		m.inKey = false
	}
}

// Flush ends the stream.
func (m *Masker) Flush() error {
	if m.inKey {
		// The scanner knows a key by both its ends, and most of one is as secret as the whole.
		const end = "\n-----END PRIVATE KEY-----"
		m.held = bytes.TrimSuffix([]byte(m.mask(string(m.held)+end)), []byte(end))
	}
	m.scanned, m.inKey = len(m.held), false
	return m.pass(len(m.held))
}

func (m *Masker) pass(n int) error {
	if n == 0 {
		return nil
	}
	masked := m.mask(string(m.held[:n]))
	m.held, m.scanned = append(m.held[:0], m.held[n:]...), m.scanned-n
	_, err := io.WriteString(m.To, masked)
	return err
}
