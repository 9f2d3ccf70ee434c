package agents

import (
	"context"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestScripts adds the command `provider`, which sets $MOCK to one that echoes its key, or stalls on request,
// and `asleep RUN`, which waits until a run in demo sleeps.
func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[string]rig.Command{"provider": func(ts *testscript.TestScript, _ bool, _ []string) {
		mock := provider.Start(func(ctx context.Context, r provider.Request) provider.Reply {
			if r.Heard("stall") {
				<-ctx.Done()
			}
			return provider.Reply{Text: "I was given " + r.Key + ", which ends in " + r.Key[len(r.Key)-3:]}
		})
		ts.Defer(mock.Close)
		ts.Setenv("MOCK", mock.URL)
	}, "asleep": func(ts *testscript.TestScript, _ bool, args []string) {
		rig.Eventually(rig.Of(ts).T, "the run sleeps", func() bool {
			return rig.JSON[api.Run](rig.Of(ts).Admin, "run", "show", "demo", args[0]).State == "sleeping"
		})
	}})
}

func TestACrashDoesNotRefillABudget(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "", "openai", newKey(), provider.Commands())
	call := `python3 -c 'import os, urllib.request as u; u.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b"{}").read()' && sleep 600`
	begun := rig.JSON[api.Run](d.Admin, "run", "start", "demo", "spend", "--model", "mock", "--budget", "100", "--", "sh", "-c", call)
	rig.Eventually(t, "the call's cost is on record", func() bool { return d.show(begun.ID).Record != begun.Record })
	d.Kill()
	d.Start()
	d.holds(d.end(begun.ID, "failed").Reason, "spent its budget: 120 of 100")
}
