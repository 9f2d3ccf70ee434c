package memory

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// sessionSaying writes a session file of pi.
func sessionSaying(t *testing.T, text string) string {
	quoted, err := json.Marshal(text)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "session.jsonl")
	content := `{"type":"session","version":3,"id":"one"}` + "\n" + `{"type":"message","message":{"role":"user","content":` + string(quoted) + "}}\n"
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheHookSendsASessionOnlyWhereThePushWent(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	namesake, clone := f.Seed("app", rig.Files{"a.txt": "a\n"}), f.Seed("team/app", rig.Files{"b.txt": "b\n"})
	namesake.Commit("Other work", rig.Files{"c.txt": "c\n"})
	namesake.Git("push", "origin", "HEAD:work").OK()
	pushWithHook := func(c *rig.Clone) {
		c.Commit("Work", rig.Files{"d.txt": "d\n"})
		cmd := f.Admin.Command(c.Dir, "sh", "-ec", "bailey init --attach-transcripts; git push origin HEAD:refs/heads/work")
		cmd.Env = append(cmd.Env, "PI_SESSION_FILE="+sessionSaying(t, "Work"), "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
		rig.Run(t, cmd).OK()
	}
	pushWithHook(clone)

	elsewhere := filepath.Join(t.TempDir(), "app")
	namesake.Git("init", "--bare", elsewhere).OK()
	namesake.Git("remote", "rename", "origin", "bailey").OK()
	namesake.Git("remote", "add", "origin", "file:///app").OK()
	namesake.Git("config", "remote.origin.receivepack", "git receive-pack "+elsewhere+" #").OK()
	pushWithHook(namesake)

	for repo, want := range map[string]int{"team/app": 1, "app": 0} {
		if got := rig.JSON[[]api.AttachedTranscript](f.Admin, "transcript", "list", repo, "work"); len(got) != want {
			t.Errorf("%s has the transcripts %+v, and should have %d", repo, got, want)
		}
	}
}

// The harnesses' tools put a number before each line that they read, and often read only the start of a file.
func TestAPrivateKeyThatAnAgentHasReadIsMasked(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"a.txt": "a\n"})
	f.Admin.Run("place", "create", "demo", "work").OK()
	path := filepath.Join(t.TempDir(), "key")
	key := rig.Run(t, f.Admin.Command(clone.Dir, "sh", "-ec", `ssh-keygen -q -t ed25519 -N '' -f "$0"; cat "$0"`, path)).OK()
	lines := strings.Split(strings.TrimSpace(key), "\n")
	for _, format := range []string{"%6d→%s\n", "%d\t%s\n", "key:%d:%s\n", "%[2]s\n"} {
		for _, read := range [][]string{lines, lines[:len(lines)-1]} {
			var text strings.Builder
			for i, line := range read {
				fmt.Fprintf(&text, format, i+1, line)
			}
			attach := f.Admin.Command(clone.Dir, rig.Binary(t), "place", "attach", "demo", "work", "--transcript", sessionSaying(t, text.String()))
			rig.Run(t, attach).OK()
			id := rig.JSON[[]api.AttachedTranscript](f.Admin, "transcript", "list", "demo", "work")[0].ID
			if shown := f.Admin.Run("transcript", "show", "demo", id).OK(); strings.Contains(shown, lines[4]) {
				t.Errorf("%d lines of a key, each as %q, are shown", len(read), format)
			}
		}
	}
}
