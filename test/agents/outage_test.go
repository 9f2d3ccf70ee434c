package agents

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAnAgentSleepsThroughAnOverloadAndARestart(t *testing.T) {
	t.Parallel()
	kinds := map[string]string{"codex": "openai"}
	if proof.Long() { // pi first tries by itself for ten seconds, and the forge then treats any harness alike
		kinds["pi"] = "anthropic"
	}
	for harness, kind := range kinds {
		var back atomic.Bool
		d := newFixture(t, harness, kind, newKey(), func(ctx context.Context, r provider.Request) provider.Reply {
			if len(r.Results) == 1 && !back.Load() {
				return provider.Reply{Status: http.StatusTooManyRequests, Text: "Overloaded"}
			}
			return provider.Commands("echo one >>list")(ctx, r)
		})
		id := d.start("patient", "Count")
		rig.Eventually(t, "the agent sleeps", func() bool { return d.show(id).State == "sleeping" })
		d.Kill()
		back.Store(true)
		d.Start()
		if run := d.end(id, "succeeded"); d.file(id, "list") != "one" || run.Usage.Total != 2*perCall {
			t.Errorf("the file %q, %+v", d.file(id, "list"), run.Usage)
		}
		d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "answered 429: Overloaded; sleeping for 2s before trying again (1 of 12)")
	}
}

func TestAnAgentCompactsAConversationThatIsPastTheContext(t *testing.T) {
	withEach(t, func(t *testing.T, open func(provider.Script) *fixture) {
		const summary = "So far, one is counted."
		d := open(func(_ context.Context, r provider.Request) provider.Reply {
			switch {
			case strings.Contains(r.Body, summary):
				return provider.Reply{Text: "Done."}
			case r.Heard("CHECKPOINT COMPACTION"), r.Heard("<conversation>"): // how Codex and pi ask for a summary
				return provider.Reply{Text: summary}
			case len(r.Results) > 0:
				return provider.Reply{Full: true}
			}
			return provider.Reply{Command: "echo one >>list"}
		})
		kind := rig.JSON[[]api.Model](d.Admin, "model", "list")[0].Kind
		d.Admin.Run("model", "add", "mock", "--replace", "--kind", kind, "--url", d.provider.URL, "--key", d.key,
			"--header", "Workspace-Id: w1", "--context", "54321", "--max-output", "3000").OK()
		id := d.start("long", "Count")
		d.end(id, "succeeded")
		if d.file(id, "list") != "one" || d.last().Header.Get("Workspace-Id") != "w1" {
			t.Errorf("the file %q, the headers %v", d.file(id, "list"), d.last().Header)
		}
		d.holds(d.last().Body, summary)
		d.holds(d.provider.Requests()[0].Body, `_tokens":3000`)
		d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "is being compacted", "Done.")
	})
}

func TestAnAgentStopsIfCompactingDoesNotHelp(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "codex", "openai", newKey(), func(_ context.Context, r provider.Request) provider.Reply {
		return provider.Reply{Text: "A summary.", Full: !r.Heard("CHECKPOINT COMPACTION")}
	})
	d.holds(d.end(d.start("long", "Count"), "failed").Reason, "The input exceeds the context window.")
}
