package rig

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Harnesses is the folder with Codex and pi, for --mount.
func Harnesses(t testing.TB) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(here, "../../../tools/node_modules")
	if _, err := os.Stat(filepath.Join(dir, ".bin", "codex")); err != nil {
		t.Fatal("the harnesses are not installed: run scripts/need-test-tools")
	}
	return dir
}
