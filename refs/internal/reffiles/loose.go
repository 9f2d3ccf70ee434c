package reffiles

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/object"
)

func headContent(target string) []byte { return []byte("ref: " + target + "\n") }

func looseContent(id object.ID) []byte { return []byte(id.String() + "\n") }

func (f *Files) path(name string) string { return filepath.Join(f.dir, name) }

// read gives nil for a missing file.
func (f *Files) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (f *Files) holds(name string, want []byte) bool {
	content, _ := f.read(name)
	return bytes.Equal(content, want)
}

func (f *Files) writeLoose(refs map[string]object.ID) (err error) {
	for name, id := range refs {
		switch {
		case id == f.loose[name]:
		case id.IsZero():
			err = f.remove(name)
		default:
			err = f.write(name, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) write(name string, id object.ID) error {
	temp := filepath.Join(f.scratch, "ref")
	err := errors.Join(failpoint.WriteFile(temp, looseContent(id)), os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	if err == nil {
		err = failpoint.Rename(temp, f.path(name))
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	f.loose[name] = id
	return nil
}

// remove also removes the folders that it empties, which could stand in the way of a ref.
func (f *Files) remove(name string) error {
	if err := failpoint.Remove(f.path(name)); err != nil {
		return err
	}
	delete(f.loose, name)
	for dir := filepath.Dir(name); strings.Count(dir, "/") > 1 && os.Remove(f.path(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

// looseNames leaves out the commit point.
func (f *Files) looseNames() (names []string, err error) {
	err = filepath.WalkDir(f.path("refs"), func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, f.dir+"/"); err == nil && !entry.IsDir() && name != f.ledger {
			names = append(names, name)
		}
		return err
	})
	return names, err
}
