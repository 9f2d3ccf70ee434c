// Package triggers drives events, triggers, webhooks and `bailey init` through the real binary.
package triggers

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts also have `until PATTERN COMMAND...`, which repeats one of the forge's commands until its output matches.
func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[string]rig.Command{
		"until": func(ts *testscript.TestScript, _ bool, args []string) {
			until(t, rig.Of(ts).Forge, args[0], args[1:]...)
		},
	})
}

func until(t testing.TB, f *rig.Forge, pattern string, words ...string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	rig.Eventually(t, strings.Join(words, " ")+" prints "+pattern, func() bool { return wanted.MatchString(f.Admin.Run(words...).OK()) })
}

// withTriggers seeds demo, in which the admin's agent-1 writes.
func withTriggers(t testing.TB, file string, flags ...string) (*rig.Forge, *rig.Clone) {
	f := rig.Start(t, flags...)
	return f, f.Seed("demo", rig.Files{".bailey/triggers.yaml": file}, f.Admin.Agent("agent-1"))
}

func runsOf(f *rig.Forge) []api.Run { return rig.JSON[[]api.Run](f.Admin, "run", "list", "demo") }

// finished waits until there are this many runs, which must all succeed.
func finished(t testing.TB, f *rig.Forge, count int) (all []api.Run) {
	t.Helper()
	rig.Eventually(t, "the runs have started", func() bool {
		all = runsOf(f)
		return len(all) >= count
	})
	for _, run := range all {
		f.Admin.Run("run", "wait", "demo", run.ID).OK()
	}
	if all = runsOf(f); len(all) != count {
		t.Fatalf("there are %d runs, not %d", len(all), count)
	}
	return all
}
