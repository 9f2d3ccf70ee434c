package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"
)

// streams carries a command's input and output. The command only ever holds pipes, never a file or
// terminal of the host.
type streams struct {
	spec    Spec
	stop    func(cause error)
	ends    files // the server's
	copying sync.WaitGroup
	written atomic.Int64
	pumps   []func()
}

// open returns the command's stdin (nil for none), stdout and stderr.
func (s *streams) open(uid, gid int, given *files) (stdio [3]*os.File, err error) {
	pipe := func(fd int) (ours *os.File, err error) {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if fd == 0 {
			ours, theirs = theirs, ours
		}
		stdio[fd] = given.add(theirs)
		// Opening /dev/stdout checks who owns the pipe.
		return s.ends.add(ours), theirs.Chown(uid, gid)
	}
	if s.spec.Stdin != nil {
		input, err := pipe(0)
		if err != nil {
			return stdio, err
		}
		s.pumps = append(s.pumps, func() { go s.feed(input) })
	}
	writers := []io.Writer{cmp.Or(s.spec.Stdout, io.Discard), cmp.Or(s.spec.Stderr, io.Discard)}
	if reflect.ValueOf(writers[0]).Comparable() && writers[0] == writers[1] {
		writers = writers[:1]
	}
	for i, writer := range writers {
		output, err := pipe(1 + i)
		if err != nil {
			return stdio, err
		}
		s.pumps = append(s.pumps, func() { s.copying.Go(func() { s.drain(output, writer) }) })
	}
	stdio[2] = cmp.Or(stdio[2], stdio[1])
	return stdio, nil
}

func (s *streams) start() {
	for _, pump := range s.pumps {
		pump()
	}
}

func (s *streams) feed(input *os.File) {
	defer input.Close()
	// A command need not read its input, but must not take a broken one for complete.
	if _, err := io.Copy(input, s.spec.Stdin); err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, os.ErrClosed) {
		s.stop(fmt.Errorf("read the command's input: %w", err))
	}
}

func (s *streams) drain(output *os.File, writer io.Writer) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := output.Read(buffer)
		if err != nil {
			return
		}
		excess := max(0, s.written.Add(int64(n))-s.spec.Limits.Output)
		if keep := int64(n) - excess; keep > 0 {
			if _, err := writer.Write(buffer[:keep]); err != nil {
				s.stop(fmt.Errorf("write the command's output: %w", err))
				return
			}
		}
		if excess > 0 {
			s.stop(limitError(LimitOutput))
			return
		}
	}
}

// finish waits for the output, once nothing inside can write more.
func (s *streams) finish() {
	s.copying.Wait()
	s.ends.close()
}
