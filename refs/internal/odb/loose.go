package odb

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/klauspost/compress/zlib"
)

const maxLooseHeader = 32

// LoosePath is where the object's own file is, or would be.
func (d *Dir) LoosePath(id object.ID) string {
	name := id.String()
	return filepath.Join(d.path, name[:2], name[2:])
}

// LooseIDs lists the objects that have files of their own, and whose IDs start with a byte.
func (d *Dir) LooseIDs(first byte) (ids []object.ID, err error) {
	dir := filepath.Dir(d.LoosePath(object.ID{first}))
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if id, err := object.ParseID(filepath.Base(dir) + file.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// AllLoose lists the objects that have files of their own.
func (d *Dir) AllLoose() (all []object.ID, err error) {
	for first := range 256 {
		ids, err := d.LooseIDs(byte(first))
		if err != nil {
			return nil, err
		}
		all = append(all, ids...)
	}
	return all, nil
}

func openLoose(path string) (*stream, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := newStream(file, 0)
	if err = s.start(); err == nil {
		s.kind, s.size, err = readLooseHeader(s)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return s, nil
}

func readLooseHeader(r io.Reader) (object.Kind, int64, error) {
	header := make([]byte, maxLooseHeader)
	for i := range header {
		if _, err := io.ReadFull(r, header[i:i+1]); err != nil {
			return 0, 0, err
		}
		if header[i] != 0 {
			continue
		}
		name, digits, _ := strings.Cut(string(header[:i]), " ")
		size, err := strconv.ParseUint(digits, 10, 63)
		if kind, known := object.ParseKind(name); known && err == nil {
			return kind, int64(size), nil
		}
		break
	}
	return 0, 0, errors.New("the object has a broken header")
}

var deflaters = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // git's level for loose objects
	return w
}}

// WriteLoose writes the content of an object's own file.
func WriteLoose(w io.Writer, kind object.Kind, size int64, content io.Reader) error {
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	z.Reset(w)
	if _, err := z.Write(object.Header(kind, size)); err != nil {
		return err
	}
	if _, err := io.CopyN(z, content, size); err != nil {
		return err
	}
	return z.Close()
}
