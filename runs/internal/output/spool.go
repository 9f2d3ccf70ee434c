package output

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/bailey-forge/bailey/internal/failpoint"
)

const maxInMemory = 64 << 10

// Spool keeps a growing stream: in memory while it is short, and then in a nameless file in Dir.
// It is safe for concurrent use.
type Spool struct {
	Dir string

	mu    sync.Mutex
	short []byte
	file  *os.File
	size  int64
}

func (s *Spool) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil && len(s.short)+len(p) > maxInMemory {
		if s.file, err = os.CreateTemp(s.Dir, "output-"); err != nil {
			return 0, err
		}
		_, err = s.writeFile(s.short)
		if err = errors.Join(err, os.Remove(s.file.Name())); err != nil {
			return 0, err
		}
	}
	if s.file == nil {
		s.short, n = append(s.short, p...), len(p)
	} else {
		n, err = s.writeFile(p)
	}
	s.size += int64(n)
	return n, err
}

func (s *Spool) writeFile(p []byte) (n int, err error) {
	err = failpoint.Do("write", s.Dir, func() error {
		n, err = s.file.Write(p)
		return err
	})
	return n, err
}

// From reads what has been written so far, from an offset on.
func (s *Spool) From(offset int64) *io.SectionReader {
	s.mu.Lock()
	defer s.mu.Unlock()
	var content io.ReaderAt = bytes.NewReader(s.short)
	if s.file != nil {
		content = s.file
	}
	return io.NewSectionReader(content, offset, max(s.size-offset, 0))
}

// Close frees the file. Its readers then get [os.ErrClosed].
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.file.Close()
	}
}
