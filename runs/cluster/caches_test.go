package cluster

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestAPurgeReachesANodeThatTheSchedulerHadForgotten(t *testing.T) {
	c := &caches{dir: t.TempDir(), log: slog.Default(), state: State{Nodes: map[string]NodeState{}}}
	name, err := c.nameOf("demo")
	if err != nil {
		t.Fatal(err)
	}
	ash := Node{ID: "1", Name: "ash", Ready: true}
	c.noteCaches(ash, []string{name}, nil)
	if err := Outdate(filepath.Join(c.dir, "demo")); err != nil {
		t.Fatal(err)
	}
	c.mayBeStale.Store(true)
	if c.withStale(nil); c.mayBeStale.Load() {
		t.Error("the forge would poll for ever for a node that may never be back")
	}
	if picked := c.withStale([]Node{ash}); len(picked) != 1 {
		t.Fatalf("with the node back, these are to erase something: %v", picked)
	}
	c.noteCaches(ash, nil, nil)
	if picked := c.withStale([]Node{ash}); len(picked) > 0 || c.mayBeStale.Load() {
		t.Errorf("once it has, these still are: %v", picked)
	}
}
