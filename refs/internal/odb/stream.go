package odb

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/klauspost/compress/zlib"
)

const (
	// maxInMemory is the largest object that is ever held whole. Git makes no deltas of larger ones.
	maxInMemory = 512 << 20
	// MaxStructure is the largest commit, tree or tag.
	MaxStructure = 32 << 20
)

// An inflater is costly to make and cheap to reuse.
type inflater struct {
	source *bufio.Reader
	zlib   io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return &inflater{source: bufio.NewReaderSize(nil, 2048)} }}

func (z *inflater) seek(file *os.File, offset int64) {
	z.source.Reset(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// start begins a compressed stream at the source's position, and reads no byte past its end.
func (z *inflater) start() (err error) {
	if z.zlib == nil {
		z.zlib, err = zlib.NewReader(z.source)
		return err
	}
	return z.zlib.(zlib.Resetter).Reset(z.source, nil)
}

func (z *inflater) Read(p []byte) (int, error) { return z.zlib.Read(p) }

func (z *inflater) inflate(size int64) ([]byte, error) {
	if err := z.start(); err != nil {
		return nil, err
	}
	return readExactly(z, size)
}

// stream is an object's content, straight from its file.
type stream struct {
	*inflater
	file *os.File
	kind object.Kind
	size int64
}

func newStream(file *os.File, offset int64) *stream {
	s := &stream{inflater: inflaters.Get().(*inflater), file: file}
	s.seek(file, offset)
	return s
}

func (s *stream) Close() error {
	if s.inflater != nil {
		inflaters.Put(s.inflater)
		s.inflater = nil
	}
	return s.file.Close()
}

// readExactly reads on to the end of the stream, which is where zlib checks its checksum.
func readExactly(r io.Reader, size int64) ([]byte, error) {
	if size > maxInMemory {
		return nil, fmt.Errorf("an object of %d bytes is too large to read whole", size)
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(r, data[:size]); err != nil {
		return nil, err
	}
	switch _, err := io.ReadFull(r, data[size:]); err {
	case io.EOF:
		return data[:size:size], nil
	case nil:
		return nil, errLongerThanDeclared
	default:
		return nil, err
	}
}
