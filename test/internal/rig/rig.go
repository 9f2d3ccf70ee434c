// Package rig drives the real binary with stock git and OpenSSH, as a user would, on loopback.
package rig

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// gitEnv keeps the developer's own settings out of a test.
var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull + "/none", // which `git config --global` cannot replace
	"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
	"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main", "GIT_CONFIG_KEY_1=gc.auto", "GIT_CONFIG_VALUE_1=0",
	"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int

	t       testing.TB
	command string
}

// Run waits for a command, whatever its status.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), t, cmd.String()}
}

// OK fails the test unless the command succeeded. It returns the trimmed output.
func (r Result) OK() string {
	r.t.Helper()
	if r.Status != 0 {
		r.t.Fatalf("%s: exit status %d\n%s%s", r.command, r.Status, r.Stdout, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout)
}

// Refused fails the test unless the command failed, and said each of the phrases on stderr.
func (r Result) Refused(phrases ...string) {
	r.t.Helper()
	if r.Status == 0 {
		r.t.Fatalf("%s succeeded\n%s%s", r.command, r.Stdout, r.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			r.t.Fatalf("%s did not say %q:\n%s", r.command, phrase, r.Stderr)
		}
	}
}

// hangTimeout only ends a hung test.
const hangTimeout = 2 * time.Minute

// Eventually waits for something that happens in the background. It asks ever less often, since asking takes the processor from it.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(20*time.Millisecond + min(time.Since(began)/8, 300*time.Millisecond)) {
		if time.Since(began) > hangTimeout {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Secret makes up something that looks like a GitHub token.
func Secret() string { return "ghp_" + rand.Text()[:18] + strings.ToLower(rand.Text()[:18]) }
