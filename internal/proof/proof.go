// Package proof is what the tests of Bailey's invariants share: a quick and a long form, and a
// check that they leave nothing running or open.
package proof

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// windDown is how long a goroutine may outlast the tests, such as one that reaps a sandbox.
const windDown = 20 * time.Second

// Long reports whether BAILEY_LONG=1 asks for the long form.
func Long() bool { return os.Getenv("BAILEY_LONG") == "1" }

// Pick chooses between the quick and the long form.
func Pick[T any](quick, long T) T {
	if Long() {
		return long
	}
	return quick
}

// Main runs a package's tests, and fails them if they leak a goroutine, a child or a descriptor.
// In the quick form, property tests are seeded. Each end stops something that the tests have shared.
func Main(m *testing.M, ends ...func()) {
	setDefault("rapid.seed", Pick("1", "0"))
	setDefault("rapid.checks", Pick("40", "1000"))
	flag.Parse()
	run := func() int {
		for _, end := range ends {
			defer end()
		}
		return m.Run()
	}
	if flag.Lookup("test.fuzz").Value.String()+flag.Lookup("test.bench").Value.String() != "" {
		os.Exit(run()) // the fuzzer has workers of its own, and a benchmark needs the usual collector
	}
	// A collection closes forgotten files, and so hides them.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)
	before := openFiles()
	if status := run(); status != 0 {
		os.Exit(status)
	}
	err := goleak.Find()
	for deadline := time.Now().Add(windDown); err != nil && time.Now().Before(deadline); {
		err = goleak.Find()
	}
	if _, waitErr := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(waitErr, syscall.ECHILD) {
		err = errors.Join(err, errors.New("a child process was not waited for"))
	}
	for _, file := range openFiles() {
		if !slices.Contains(before, file) {
			err = errors.Join(err, fmt.Errorf("%s was left open", file))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "leaks:", err)
		os.Exit(1)
	}
}

// setDefault yields to a package that has no such flag, or has set it.
func setDefault(name, value string) {
	if f := flag.Lookup(name); f != nil && f.Value.String() == f.DefValue {
		_ = f.Value.Set(value) // a constant that parses
	}
}

// openFiles leaves out the runtime's own poller, and the program itself, which package sandbox keeps open.
func openFiles() (files []string) {
	self, _ := os.Executable()
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		file, err := os.Readlink(descriptor)
		if poller, _ := filepath.Match("anon_inode:?event*", file); err == nil && !poller && file != self && !strings.HasPrefix(file, "/memfd:bailey ") {
			files = append(files, file)
		}
	}
	return files
}
