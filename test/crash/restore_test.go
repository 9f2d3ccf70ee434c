package crash

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestFailureAtEachStepOfARestore stands apart from the scenarios, since no server does the work.
func TestFailureAtEachStepOfARestore(t *testing.T) {
	t.Parallel()
	f, c := rig.Start(t), control(t.TempDir())
	clone, backup := f.Seed("demo", rig.Files{"README.md": "A demo.\n"}), filepath.Join(f.Dir, "backup")
	refs := clone.Git("ls-remote", "origin").OK()
	rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "backup", "--data", f.Data, backup)).OK()
	command := func() *exec.Cmd { return f.Admin.Command(f.Dir, rig.Binary(t), "restore", "--data", f.Data, backup) }
	restore := func(plan string) (steps []string, fired, acknowledged bool) {
		f.Kill()
		if err := os.RemoveAll(f.Data); err != nil {
			t.Fatal(err)
		}
		cmd := command()
		c.steer(t, cmd)
		steps, fired = c.armed(t, plan, func() { acknowledged = rig.Run(t, cmd).Status == 0 })
		return steps, fired, acknowledged
	}
	steps, _, _ := restore("none")
	failEach(t, 0, steps, func(failure, step string) bool {
		t.Logf("%s at %q", failure, step)
		_, fired, acknowledged := restore(failure + " " + step)
		if _, err := os.Stat(filepath.Join(f.Data, "forge_key")); err != nil && !acknowledged {
			rig.Run(t, command()).OK() // over whatever the first has left
		}
		if f.Start(); clone.Git("ls-remote", "origin").OK() != refs {
			t.Fatal("the restored forge has other refs")
		}
		f.Check("demo")
		return fired
	})
}
