package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/runs/cluster"
)

// Caches is where a started forge's workers keep workspaces, set-up results and images: in its data directory, or on its node.
func (f *Forge) Caches() string {
	f.t.Helper()
	own, node := filepath.Join(f.Data, "runs"), os.Getenv(NodeVariable)
	if node == "" {
		return own
	}
	state, err := cluster.ReadState(own)
	if err != nil || state.ID == "" {
		f.t.Fatalf("the forge has no cluster: %v", err)
	}
	return filepath.Join(node, state.ID)
}

// loseWorkspaces moves them away. Deleting them could fail, since each worker on a node notes the sizes of all its caches as it ends.
func (f *Forge) loseWorkspaces() {
	f.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(f.Caches(), "*/places"))
	if len(folders) == 0 {
		f.t.Fatal("there is no workspace")
	}
	for _, folder := range folders {
		if err := os.Rename(folder, filepath.Join(f.t.TempDir(), "lost")); err != nil {
			f.t.Fatal(err)
		}
	}
}

// Holding lists the files of the data directory and the caches that hold a text, and the folders of git objects that do so
// in compressed form: those of repositories, held pushes and workspaces alike.
func (f *Forge) Holding(text string) (paths []string) {
	f.t.Helper()
	var stores []string
	// The forge may be running, and what goes away meanwhile holds nothing.
	visit := func(path string, entry fs.DirEntry, _ error) error {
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
	}
	_ = filepath.WalkDir(f.Data, visit)
	if os.Getenv(NodeVariable) != "" {
		Eventually(f.t, "the node has erased what it was told to", func() bool {
			own := filepath.Join(f.Data, "runs")
			state, _ := cluster.ReadState(own) // Caches reports that
			return len(state.Outdated(own)) == 0
		})
		_ = filepath.WalkDir(f.Caches(), visit)
	}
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
