package graph

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoMemoryIsSharedWhenNewOrReopened(t *testing.T) {
	path := filepath.Join(t.TempDir(), "graph.db")
	for range 2 {
		g, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		_, err = os.Stat(path + "-shm")
		if mode := value[string](g, "PRAGMA journal_mode"); err == nil || mode != "wal" {
			t.Errorf("the journal mode is %s, and looking for shared memory gave %v", mode, err)
		}
		if err := g.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
