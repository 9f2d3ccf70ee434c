// Package git tests that stock git works with a forge, and that bad input leaves no trace in one.
package git

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, nil)
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// stored describes every file of every repository, except the Jailer's notes on what it discarded.
func stored(t *testing.T, f *rig.Forge) string {
	t.Helper()
	var files strings.Builder
	_ = filepath.WalkDir(filepath.Join(f.Data, "repos"), func(path string, _ fs.DirEntry, _ error) error {
		switch info, _ := os.Stat(path); {
		case info == nil: // the forge has just removed it
		case strings.Contains(path, "/bailey/tmp/"):
			fmt.Fprintln(&files, path)
		case !info.IsDir() && !strings.Contains(path, ".git/bailey/"):
			fmt.Fprintln(&files, path, info.Size(), info.ModTime())
		}
		return nil
	})
	return files.String()
}

// numbered is text that compresses little, and makes a good base for a delta.
func numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "line %d is %x\n", i, i*i*7919)
	}
	return text.String()
}
