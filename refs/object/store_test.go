package object_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

func TestMain(m *testing.M) { proof.Main(m) }

type stored struct {
	kind object.Kind
	data []byte
}

// memory is a Source whose IDs need not be true.
type memory map[object.ID]stored

func (m memory) Read(id object.ID) (object.Kind, []byte, error) {
	if o, ok := m[id]; ok {
		return o.kind, o.data, nil
	}
	return 0, nil, &object.MissingError{ID: id}
}

func (m memory) Stat(id object.ID) (object.Kind, int64, error) {
	kind, data, err := m.Read(id)
	return kind, int64(len(data)), err
}

func (m memory) Open(id object.ID) (io.ReadCloser, error) {
	_, data, err := m.Read(id)
	return io.NopCloser(bytes.NewReader(data)), err
}

// store shows the same objects to the code under test and to git.
type store struct {
	memory
	gittest.Dir
}

func newStore(t *testing.T) store {
	t.Parallel()
	s := store{memory{}, gittest.Init(t, t.TempDir())}
	s.put(object.KindTree, nil)
	return s
}

func (s store) put(kind object.Kind, data []byte) object.ID {
	id := object.Sum(kind, data)
	if _, known := s.memory[id]; known {
		return id
	}
	s.memory[id] = stored{kind, data}
	var loose bytes.Buffer
	path := filepath.Join(string(s.Dir), "objects", id.String()[:2], id.String()[2:])
	gittest.Must(0, odb.WriteLoose(&loose, kind, int64(len(data)), bytes.NewReader(data)))
	gittest.Must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	return gittest.Must(id, os.WriteFile(path, loose.Bytes(), 0o600))
}

func commitAt(seconds int64, message string, parents ...object.ID) object.Commit {
	person := object.Person{Name: "Test", Email: "test@example.com", When: time.Unix(seconds, 0).UTC()}
	return object.Commit{Tree: object.EmptyTree, Parents: parents, Author: person, Committer: person, Message: message}
}
