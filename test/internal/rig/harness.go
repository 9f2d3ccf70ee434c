package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// Harnesses is the folder with Codex and pi, for --mount.
func Harnesses(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(checkout(), "test/tools/node_modules")
	if _, err := os.Stat(filepath.Join(dir, ".bin", "codex")); err != nil {
		t.Fatal("the harnesses are not installed: run scripts/need-test-tools")
	}
	return dir
}
