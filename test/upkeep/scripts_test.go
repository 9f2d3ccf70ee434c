// Package upkeep tests what an operator relies on: backups, Git LFS, quotas, expiry, purges and the package.
package upkeep

import (
	"crypto/rand"
	"os"
	"strconv"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	rig.Scripts(t, map[string]rig.Command{
		// ssh WORD... sends what the client has no command for.
		"ssh": func(ts *testscript.TestScript, negated bool, args []string) {
			if err := ts.Exec("ssh", rig.Of(ts).Actors[ts.Getenv("ACTOR")].SSH(args...).Args[1:]...); negated == (err == nil) {
				ts.Fatalf("unexpected outcome: %v", err)
			}
		},
		// held TEXT looks for a text anywhere under the data directory.
		"held": func(ts *testscript.TestScript, negated bool, args []string) {
			if found := rig.Of(ts).Holding(args[0]); negated != (len(found) == 0) {
				ts.Fatalf("it is in %v", found)
			}
		},
		// noise FILE KIB writes what does not compress.
		"noise": func(ts *testscript.TestScript, _ bool, args []string) {
			size, err := strconv.Atoi(args[1])
			ts.Check(err)
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), noise(size), 0o644))
		},
	})
}

func noise(kib int) []byte {
	content := make([]byte, kib<<10)
	rand.Read(content)
	return content
}

func bailey(t *testing.T, f *rig.Forge, args ...string) rig.Result {
	t.Helper()
	return rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), args...))
}

func startRun(by *rig.Actor, place, script string) string {
	return rig.JSON[api.Run](by, "run", "start", "demo", place, "--", "sh", "-c", script).ID
}

func awaitRun(t *testing.T, f *rig.Forge, id, state string) {
	t.Helper()
	rig.Eventually(t, "the run is "+state, func() bool {
		run := rig.JSON[api.Run](f.Admin, "run", "show", "demo", id)
		if run.State != state && !run.Ended.IsZero() {
			t.Fatalf("the run has ended: %+v", run)
		}
		return run.State == state
	})
}
