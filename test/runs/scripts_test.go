// Package runs drives runs through the real binary.
package runs

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts also have `await STATE RUN`, `printed TEXT RUN` and `waiting EVENT RUN`, for a run in demo, and `indexed REPO`.
func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[string]rig.Command{
		"await": func(ts *testscript.TestScript, _ bool, args []string) {
			await(rig.Of(ts).T, rig.Of(ts).Forge, args[1], args[0])
		},
		"indexed": func(ts *testscript.TestScript, _ bool, args []string) { rig.Of(ts).Forge.Indexed(args[0]) },
		"printed": func(ts *testscript.TestScript, _ bool, args []string) {
			awaitOutput(rig.Of(ts).T, rig.Of(ts).Forge, args[1], args[0])
		},
		"waiting": func(ts *testscript.TestScript, _ bool, args []string) {
			rig.Eventually(rig.Of(ts).T, "the run waits for "+args[0], func() bool {
				return rig.JSON[api.Run](rig.Of(ts).Admin, "run", "show", "demo", args[1]).WaitingFor == args[0]
			})
		},
	})
}

func await(t testing.TB, f *rig.Forge, id, state string) (run api.Run) {
	t.Helper()
	rig.Eventually(t, "the run is "+state, func() bool {
		run = rig.JSON[api.Run](f.Admin, "run", "show", "demo", id)
		return run.State == state || !run.Ended.IsZero()
	})
	if run.State != state {
		t.Errorf("the run is %s, not %s: %s", run.State, state, run.Reason)
	}
	return run
}

// start runs a shell script in demo.
func start(a *rig.Actor, place, script string, flags ...string) string {
	return rig.JSON[api.Run](a, append(append([]string{"run", "start", "demo", place}, flags...), "--", "sh", "-ec", script)...).ID
}

func awaitOutput(t testing.TB, f *rig.Forge, id, text string) {
	t.Helper()
	rig.Eventually(t, "the run prints "+text, func() bool { return strings.Contains(f.Admin.Run("run", "logs", "demo", id).OK(), text) })
}
