package client

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

func TestASecretGoesOnlyToARemoteThatIsAForge(t *testing.T) {
	type keepIn struct {
		Token string `json:"token" flag:"token" secret:"true"`
	}
	config := options{Table: command.NewTable(
		func(struct{}, context.Context, struct{}, any) error { return nil },
		command.Define(command.Spec[struct{}, struct{}, keepIn, keepIn]{
			Name: "keep", Run: func(_ struct{}, _ context.Context, in keepIn) (keepIn, error) { return in, nil },
		}),
	)}
	isolate(t)
	must(exec.Command("git", "init").Output())
	must(exec.Command("git", "remote", "add", "origin", "git@other.test:demo").Output())
	for answer, isForge := range map[string]bool{`echo '{"name": "admin"}'`: true, `echo Invalid command >&2; exit 1`: false, `echo Welcome`: false} {
		// This stands in for ssh, and keeps all that it is given.
		heard := filepath.Join(t.TempDir(), "heard")
		t.Setenv("GIT_SSH_COMMAND", "sh "+write(t, "ssh", `{ echo "$@"; cat; } >> `+heard+"\n"+answer))
		for _, token := range []string{"made-up-secret", "-"} {
			var out strings.Builder
			exit := runAndReport(t.Context(), config, []string{"keep", "--token", token}, command.Stdio{In: strings.NewReader("made-up-secret"), Out: &out, Err: &out})
			if (exit == 0) != isForge {
				t.Errorf("with %s: exit %d: %s", answer, exit, &out)
			}
		}
		if sent := strings.Count(string(must(os.ReadFile(heard))), "made-up-secret"); isForge && sent != 2 || !isForge && sent != 0 {
			t.Errorf("with %s: the secret was sent %d times", answer, sent)
		}
	}
}
