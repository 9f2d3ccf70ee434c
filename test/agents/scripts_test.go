package agents

import (
	"context"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestScripts adds the command `provider`, which sets $MOCK to one that echoes its key, or stalls on request.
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
	}})
}
