package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Holding lists the files under the data directory that hold a text, and the folders of git objects that do so
// in compressed form: those of repositories, held pushes and workspaces alike.
func (f *Forge) Holding(text string) (paths []string) {
	f.t.Helper()
	var stores []string
	// The forge may be running, and what goes away meanwhile holds nothing.
	_ = filepath.WalkDir(f.Data, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) || strings.Contains(path, text) {
			paths = append(paths, path)
		}
		if folder := filepath.Base(filepath.Dir(path)); folder == "pack" || len(folder) == 2 && len(entry.Name()) == 38 {
			stores = append(stores, filepath.Dir(filepath.Dir(path)))
		}
		return nil
	})
	empty := filepath.Join(f.Dir, "empty.git")
	Run(f.t, f.Admin.Command(f.Dir, "git", "init", "--bare", "--template=", empty)).OK()
	for _, store := range slices.Compact(stores) {
		cmd := f.Admin.Command(empty, "git", "cat-file", "--batch-all-objects", "--batch")
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+store)
		if strings.Contains(Run(f.t, cmd).Stdout, text) {
			paths = append(paths, store)
		}
	}
	return paths
}
