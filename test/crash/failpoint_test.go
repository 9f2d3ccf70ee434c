package crash

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const controlVariable = "BAILEY_FAILPOINTS"

var failures = []string{"crash", "full", "io"}

func alive(f *rig.Forge) bool { return syscall.Kill(f.Pid(), 0) == nil }

func TestReleasesHaveNoFailpoints(t *testing.T) {
	t.Parallel()
	if binary, err := os.ReadFile(rig.Binary(t)); err != nil || bytes.Contains(binary, []byte(controlVariable)) {
		t.Errorf("the plain build reads %s, or cannot be read: %v", controlVariable, err)
	}
}

// TestFailureAtEachStep lists the steps that each scenario takes, then fails them: all of them in
// each way in the long form, and a seeded few in the quick one.
func TestFailureAtEachStep(t *testing.T) {
	t.Parallel()
	binary := rig.Binary(t) + "-failpoints"
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags=failpoints", "-o", binary, "../../cmd/bailey")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	rig.Run(t, build).OK()
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, binary, s)
			steps, _ := b.run("none", "")
			if !slices.ContainsFunc(steps, func(step string) bool { return strings.HasPrefix(step, "sync ") }) {
				t.Fatalf("it syncs nothing: %q", steps)
			}
			slices.Sort(steps)
			random, tried, fired := rand.New(rand.NewPCG(1, uint64(i))), 0, 0
			for _, failure := range proof.Pick([]string{failures[0], failures[1+i%2]}, failures) {
				for _, step := range proof.Pick([]string{pickFirstOfItsKind(random, steps)}, steps) {
					if _, reached := b.run(failure, step); reached {
						fired++
					}
					tried++
				}
			}
			// The number of folders to make and sync depends on the hashes, so a few steps may not recur.
			if t.Logf("%d steps, %d of %d failures reached", len(steps), fired, tried); fired*2 < tried {
				t.Error("too few failures were reached to prove anything")
			}
		})
	}
}

func pickFirstOfItsKind(random *rand.Rand, steps []string) string {
	first := slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return !strings.HasSuffix(step, " #1") })
	return first[random.IntN(len(first))]
}

// bench runs one scenario again and again, each time in a new repository.
type bench struct {
	world
	scenario
	control string
	runs    int
}

func newBench(t *testing.T, binary string, s scenario) *bench {
	b := &bench{world: world{T: t, Forge: rig.New(t, t.TempDir())}, scenario: s, control: t.TempDir()}
	b.Prepare = func(server *exec.Cmd) {
		server.Path, server.Env = binary, append(server.Env, controlVariable+"="+b.control)
	}
	b.Start()
	b.agent = b.Admin.Agent("agent-1")
	return b
}

func (b *bench) run(failure, step string) (steps []string, fired bool) {
	b.runs++
	b.repo = fmt.Sprint("demo", b.runs)
	c := b.prepare(b.world)
	b.Logf("%s: %s at %q", b.repo, failure, step)
	var acknowledged bool
	steps, fired = b.armed(failure+" "+step, func() { acknowledged = c.attempt() })
	if !fired && !acknowledged {
		b.Fatal("the change failed by itself")
	}
	if step == "" {
		return steps, fired
	}
	// After a failed sync a repository is read-only. After any other error it must carry on.
	if failure != "crash" && !strings.HasPrefix(step, "sync ") && !acknowledged && !c.present() {
		if acknowledged = c.attempt(); !acknowledged {
			b.Fatal("the change still fails, though the disk has recovered")
		}
	}
	b.Kill()
	dirs, _ := filepath.Glob(filepath.Join(b.Data, "repos", b.repo+".*.git"))
	(&rig.Clone{Dir: dirs[0], Actor: b.Admin}).Git("fsck", "--strict").OK()
	b.Start()
	switch present := c.present(); {
	case acknowledged && !present:
		b.Fatal("an acknowledged change was lost")
	case !present && (!c.attempt() || !c.present()):
		b.Fatal("the change cannot be made after the restart")
	}
	b.Check(b.repo)
	return steps, fired
}

// armed returns the steps that the forge took during work, and whether the plan's was among them.
func (b *bench) armed(plan string, work func()) (steps []string, fired bool) {
	path := func(name string) string { return filepath.Join(b.control, name) }
	err := errors.Join(os.RemoveAll(path("steps")), os.RemoveAll(path("fired")), os.WriteFile(path("next"), []byte(plan), 0o600))
	if err = cmp.Or(err, os.Rename(path("next"), path("plan"))); err == nil {
		work()
		err = os.Remove(path("plan"))
	}
	if err != nil {
		b.Fatal(err)
	}
	log, _ := os.ReadFile(path("steps"))
	_, err = os.Stat(path("fired"))
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' }), err == nil
}
