package runs

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const nomadIsAway = "cannot reach Nomad"

// complains waits until a command, which goes on, says on its standard error that the cluster is away.
func complains(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if said += lines.Text() + "\n"; strings.Contains(said, nomadIsAway) {
			return
		}
	}
	t.Errorf("%v has ended without %q:\n%s", cmd.Args, nomadIsAway, said)
}

func TestWhoeverWaitsForAClusterThatIsAwayIsToldSo(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--executor", "nomad", "--nomad", "http://"+rig.Reserve(t))
	clone := f.Seed("demo", rig.Files{".bailey/policy.yaml": "environment: {preview: {run: 'true', port: 3000}}\npromotion: {checks: [{name: test, run: 'true'}]}\n"})
	complains(t, f.Admin.SSH("run", "start", "demo", "first", "--wait", "--", "true"))

	// The forge's own machine needs no harness.
	f.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", "http://"+rig.Reserve(t), "--key", "none").OK()
	id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "agent", "--harness", "pi", "--model", "mock/any", "--prompt", "Count").ID
	complains(t, f.Admin.SSH("run", "shell", "demo", id, "--", "true"))
	f.Admin.Run("run", "cancel", "demo", id).OK()
	complains(t, f.Admin.SSH("run", "shell", "demo", id, "--", "true"))

	clone.Commit("Change", rig.Files{"change": "x\n"})
	clone.Git("push", "origin", "HEAD:change").OK()
	complains(t, f.Admin.SSH("place", "promote", "demo", "change"))

	link := f.Admin.Run("place", "preview", "demo", "change").OK()
	visitor := f.Visitor(link)
	rig.Eventually(t, "the preview's page has the cause", func() bool {
		_, page := visitor.Load(link, "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document")
		link = "/"
		return strings.Contains(page, nomadIsAway)
	})
}
