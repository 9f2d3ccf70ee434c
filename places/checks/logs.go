package checks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Past either limit, a repository's oldest logs are deleted.
const (
	maxLogBytes = 512 << 20
	maxLogFiles = 2000
)

// logDir is a folder with the whole output of recent checks, one file each. A result holds the end of its output,
// and travels with the repository. So these files are not synced, and may be lost.
type logDir string

// open takes an ID from a record, which another forge may have written.
func (d logDir) open(id string) (*os.File, error) {
	if id == "" || !filepath.IsLocal(id) {
		return nil, fs.ErrNotExist
	}
	return os.Open(filepath.Join(string(d), id))
}

func (d logDir) create(id string) (*os.File, error) {
	// Not MkdirAll, which would bring back the folder of a repository that was deleted.
	for _, dir := range []string{filepath.Dir(string(d)), string(d)} {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return os.OpenFile(filepath.Join(string(d), id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// prune deletes the oldest logs that are past the limits.
func (d logDir) prune() error {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // another check may be pruning too
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(x, y fs.FileInfo) int { return y.ModTime().Compare(x.ModTime()) })
	var total int64
	for i, file := range files {
		if total += file.Size(); total <= maxLogBytes && i < maxLogFiles {
			continue
		}
		if err := os.Remove(filepath.Join(string(d), file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// logWriter makes its file at the first write, since many checks print nothing.
type logWriter struct {
	logs  logDir
	id    string
	wrote func()
	file  *os.File
}

func (w *logWriter) Write(p []byte) (n int, err error) {
	if w.file == nil {
		if w.file, err = w.logs.create(w.id); err != nil {
			return 0, err
		}
	}
	defer w.wrote()
	return w.file.Write(p)
}

func (w *logWriter) Close() error {
	if w.file == nil {
		return nil
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	return w.logs.prune()
}
