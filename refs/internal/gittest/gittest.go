// Package gittest asks real git the questions that tests also ask of Bailey's own code.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

// T is a test, or one case of a property test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Dir is a git folder.
type Dir string

// Init makes a bare repository.
func Init(t T, dir string) Dir {
	t.Helper()
	Dir(dir).Git(t, "", "init", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1")
	return Dir(dir)
}

// Command prepares git, with none of the developer's settings.
func (d Dir) Command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = string(d), strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_DIR=."}
	return cmd
}

// Git returns the output of a command that must succeed.
func (d Dir) Git(t T, stdin string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := d.Command(stdin, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// IDs reads the IDs that start the lines of a command's output.
func (d Dir) IDs(t T, stdin string, args ...string) (ids []object.ID) {
	t.Helper()
	for line := range strings.Lines(d.Git(t, stdin, args...)) {
		ids = append(ids, Must(object.ParseID(line[:40])))
	}
	return ids
}

// Must is for a call that fails only if the test is broken, or the code badly so.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}
