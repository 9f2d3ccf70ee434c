package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// The variables by which tests that cannot build, and that have a cluster, are told so.
const (
	BinaryVariable    = "BAILEY_TEST_BINARY"
	HarnessesVariable = "BAILEY_TEST_HARNESSES"
	FlagsVariable     = "BAILEY_TEST_FLAGS" // for each forge
	NodeVariable      = "BAILEY_TEST_NODE"  // the folder of caches on the one node that they use
)

// raceOptions spares a program that was built for the race detector a second's sleep as it exits.
const raceOptions = "GORACE=atexit_sleep_ms=0"

var (
	plain     = sync.OnceValues(func() (string, error) { return build("") })
	steerable = sync.OnceValues(func() (string, error) { return build("failpoints") })
)

// Binary builds bailey once, and returns its path. Under `go test -race` it has the race detector too.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(BinaryVariable); path != "" {
		return path
	}
	return built(t, plain)
}

// BinaryWithFailpoints is a [Binary] whose writes a test can fail, as package steer describes.
func BinaryWithFailpoints(t testing.TB) string {
	t.Helper()
	return built(t, steerable)
}

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// checkout is the module's folder.
var checkout = sync.OnceValue(func() string {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(root))
})

// build shares its output between the test packages of one checkout, since linking takes seconds.
// The folder is readable by all, so that a test can run the binary as another user.
func build(tag string) (string, error) {
	flags, cgo := []string{"-buildvcs=false", "-ldflags=-s -w", "-tags=" + tag}, "CGO_ENABLED=0"
	if own, _ := debug.ReadBuildInfo(); slices.Contains(own.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags, cgo = append(flags, "-race"), "CGO_ENABLED=1"
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("bailey-test-%d-%.6x", os.Getuid(), sha256.Sum256(fmt.Append(nil, checkout(), flags))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "bailey")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"./cmd/bailey"})...)
	cmd.Dir, cmd.Env = checkout(), append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
}

// Harnesses is the folder with each harness and their Node.js, for --mount.
func Harnesses(t testing.TB) string {
	t.Helper()
	dir := os.Getenv(HarnessesVariable)
	if dir == "" {
		dir = filepath.Join(checkout(), "test/tools/node_modules")
	}
	if _, err := os.Stat(filepath.Join(dir, ".bin", "claude")); err != nil {
		t.Fatal("the harnesses are not installed: run scripts/need-test-tools")
	}
	return dir
}
