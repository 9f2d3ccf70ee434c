package code

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// These packages do their work while they initialise, so what starts before them is paid for by each sandbox and each step.
func TestTheHighlighterStartsAfterASandboxsPrograms(t *testing.T) {
	cmd := exec.Command(rig.Binary(t), "version")
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	out, err := cmd.CombinedOutput()
	before, _, found := strings.Cut(string(out), "init github.com/alecthomas/chroma/v2/lexers ")
	if err != nil || !found {
		t.Fatalf("%v: %s", err, out)
	}
	for _, early := range []string{"sandbox/internal/pid1", "runs/internal/inside", "runs/internal/clone"} {
		if !strings.Contains(before, "/"+early+" ") {
			t.Errorf("%s starts after the lexers", early)
		}
	}
}
