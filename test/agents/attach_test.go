package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The real harness writes its session in a run, which is the one place where the tests start it. Its home and its
// variables then stand for those of a laptop, from which an agent pushes.
func TestAHarnessesOwnSessionIsAttachedAtAPushAndExplainsItsLines(t *testing.T) {
	withEach(t, rowsOf("claude", "codex", "pi"), func(t *testing.T, open func(provider.Script) *fixture) {
		leaked := rig.Secret()
		d := open(provider.Commands("env | grep -E '^(CLAUDE_CODE_SESSION_ID|CLAUDE_CONFIG_DIR|CODEX_THREAD_ID|CODEX_HOME|PI_SESSION_FILE)=' >variables.txt",
			"printf 'found %s%s\\n' "+leaked[:10]+" "+leaked[10:]))
		run := d.end(d.start("scratch", "Add a greeting in lower case"), "succeeded")
		homes, _ := filepath.Glob(d.Caches() + "/*/places/*/home")
		if len(homes) != 1 {
			t.Fatalf("the homes are %v", homes)
		}
		variables := strings.Fields(strings.ReplaceAll(d.file(run.ID, "variables.txt"), "/home/sandbox", homes[0]))

		laptop := d.Admin.Agent("laptop")
		d.Admin.Run("repo", "grant", "demo", "laptop", "writer").OK()
		clone := laptop.Clone("demo")
		shell := func(script string) rig.Result {
			cmd := laptop.Command(clone.Dir, "sh", "-ec", script+" 2>&1")
			cmd.Env = append(append(cmd.Env, variables...), "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
			return rig.Run(t, cmd)
		}
		clone.Commit("Greet", rig.Files{"greeting.txt": "hello\n"})
		shell("bailey init; git clean -fdq; git checkout -q .; git push origin HEAD:unasked").OK()
		if attached := rig.JSON[[]api.AttachedTranscript](d.Admin, "transcript", "list", "demo", "unasked"); len(attached) > 0 {
			t.Errorf("nobody asked for %+v", attached)
		}
		d.Admin.Run("place", "discard", "demo", "unasked").OK()
		clone.Git("commit", "--amend", "-m", "Add a greeting").OK()
		d.holds(shell("bailey init --attach-transcripts; git clean -fdq; git checkout -q .; git push origin HEAD:greet").OK(), "Attached 3 turns of "+d.harness)
		clone.Commit("Say more", rig.Files{"more.txt": "more\n"})
		d.holds(shell("git push origin HEAD:greet").OK(), "Attached 3 turns")
		d.Admin.Run("place", "promote", "demo", "greet", "--strategy", "squash").OK()
		if fetched := shell("git fetch origin").OK(); strings.Contains(fetched, "ttach") {
			t.Errorf("a fetch printed %s", fetched)
		}

		why := rig.JSON[api.Why](d.Admin, "memory", "why", "demo", "greeting.txt:1")
		if attached := rig.JSON[[]api.AttachedTranscript](d.Admin, "transcript", "list", "demo", "greet"); len(attached) != 1 || attached[0].ID != why.Transcript {
			t.Fatalf("the line leads to %q, and the Place has %+v", why.Transcript, attached)
		}
		shown := d.Admin.Run("transcript", "show", "demo", why.Transcript).OK()
		if d.holds(shown, "Add a greeting in lower case", "variables.txt", "found ", "The task is done."); strings.Contains(shown, leaked) {
			t.Errorf("the transcript shows a credential: %s", shown)
		}
		d.Check("demo")
	})
}
