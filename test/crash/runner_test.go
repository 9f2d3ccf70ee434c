package crash

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/internal/failpoint/steer"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// control is the folder through which a test steers a process's failpoints.
type control string

func (c control) path(name string) string { return filepath.Join(string(c), name) }

// steer has a command run the binary with failpoints.
func (c control) steer(t *testing.T, cmd *exec.Cmd) {
	cmd.Path = rig.BinaryWithFailpoints(t)
	cmd.Args[0], cmd.Env = cmd.Path, append(cmd.Env, steer.Variable+"="+string(c))
}

// armed returns the steps that were taken during work, and whether the plan's was among them.
func (c control) armed(t *testing.T, plan string, work func()) (steps []string, fired bool) {
	err := errors.Join(os.RemoveAll(c.path("steps")), os.RemoveAll(c.path("fired")), os.WriteFile(c.path("next"), []byte(plan), 0o600))
	if err == nil {
		err = os.Rename(c.path("next"), c.path("plan"))
	}
	if err == nil {
		work()
		err = os.Remove(c.path("plan"))
	}
	if err != nil {
		t.Fatal(err)
	}
	log, _ := os.ReadFile(c.path("steps"))
	_, err = os.Stat(c.path("fired"))
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' }), err == nil
}

// runner runs one scenario again and again, each time in a new repository.
type runner struct {
	world
	scenario
	control
	forges []*rig.Forge
	runs   int
}

// newRunner starts a forge with failpoints, under whatever wrap makes of its command.
func newRunner(t *testing.T, s scenario, wrap func(*exec.Cmd)) *runner {
	b := &runner{scenario: s, control: control(t.TempDir())}
	b.world = world{T: t, Forge: rig.New(t, t.TempDir()), peer: sync.OnceValue(b.startPeer)}
	b.Prepare = func(server *exec.Cmd) {
		b.steer(t, server)
		wrap(server)
	}
	b.Start()
	b.agent, b.forges = b.Admin.Agent("agent-1"), []*rig.Forge{b.Forge}
	return b
}

func (b *runner) startPeer() *rig.Forge {
	peer := rig.Start(b.T)
	peer.Introduce("peer", b.Forge)
	b.Introduce("peer", peer)
	b.forges = append(b.forges, peer)
	return peer
}

// next prepares the scenario in a new repository. The last one goes, or each restart would take longer.
func (b *runner) next() change {
	if b.runs++; b.repo != "" {
		for _, f := range b.forges {
			f.Admin.Run("repo", "delete", b.repo, "--yes").OK()
		}
	}
	b.repo = fmt.Sprint("demo", b.runs)
	return b.prepare(b.world)
}

// try attempts a change under a plan.
func (b *runner) try(c change, plan string) (steps []string, fired, acknowledged bool) {
	steps, fired = b.armed(b.T, plan, func() { acknowledged = c.attempt() })
	if !fired && !acknowledged {
		b.Fatal("the change failed by itself")
	}
	return steps, fired, acknowledged
}

func alive(f *rig.Forge) bool { return syscall.Kill(f.Pid(), 0) == nil }
