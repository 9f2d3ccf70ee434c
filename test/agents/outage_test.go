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
		d.Start()
		rig.Eventually(t, "it sleeps again", func() bool { return strings.Contains(d.Admin.Run("run", "logs", "demo", id).OK(), "(2 of 12)") })
		back.Store(true)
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
			case asksForSummary(r):
				return provider.Reply{Text: summary}
			case len(r.Results) > 0:
				return provider.Reply{Full: true}
			}
			return provider.Reply{Command: "echo one >>list"}
		})
		id := d.start("long", "Count")
		d.end(id, "succeeded")
		if d.file(id, "list") != "one" {
			t.Errorf("the file %q", d.file(id, "list"))
		}
		d.holds(d.last().Body, summary)
		d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "is being compacted", "Done.")
	})
}

// asksForSummary knows the words of Codex and of pi.
func asksForSummary(r provider.Request) bool {
	return r.Heard("CHECKPOINT COMPACTION") || r.Heard("<conversation>")
}

func TestCodexShortensARequestForASummaryThatIsRefusedWithAStatus(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "codex", "openai", newKey(), func(_ context.Context, r provider.Request) provider.Reply {
		switch {
		case len(r.Results) > 0:
			return provider.Reply{Full: true, Status: http.StatusBadRequest, Text: "too long"}
		case asksForSummary(r), r.Heard("A summary."):
			return provider.Reply{Text: "A summary."}
		}
		return provider.Reply{Command: "echo one >>list"}
	})
	if id := d.end(d.start("long", "Count"), "succeeded").ID; d.file(id, "list") != "one" {
		t.Errorf("the file %q", d.file(id, "list"))
	}
}

func TestAHarnessKeepsToItsModelsSettings(t *testing.T) {
	withEach(t, func(t *testing.T, open func(provider.Script) *fixture) {
		var summarised atomic.Bool
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			if summarised.Load() || asksForSummary(r) {
				summarised.Store(true)
				return provider.Reply{Text: "Done."}
			}
			reply := provider.Commands("true")(ctx, r)
			reply.Input = 49_000 // far from the context that either harness would assume
			return reply
		})
		if d.harness == "pi" {
			d.model = "claude-sonnet-4-5" // whose sizes it thinks it knows
		}
		kind := rig.JSON[[]api.Model](d.Admin, "model", "list")[0].Kind
		d.Admin.Run("model", "add", "mock", "--replace", "--kind", kind, "--url", d.provider.URL, "--key", d.key,
			"--header", "Workspace-Id: w1", "--context", "50000", "--max-output", "3000").OK()
		d.end(d.start("small", "Count"), "succeeded")
		if !summarised.Load() || d.last().Header.Get("Workspace-Id") != "w1" {
			t.Errorf("summarised: %t, with the headers %v", summarised.Load(), d.last().Header)
		}
		d.holds(d.provider.Requests()[0].Body, `_tokens":3000`)
	})
}

func TestAnAgentStopsIfCompactingDoesNotHelp(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "codex", "openai", newKey(), func(_ context.Context, r provider.Request) provider.Reply {
		return provider.Reply{Text: "A summary.", Full: !asksForSummary(r)}
	})
	d.holds(d.end(d.start("long", "Count"), "failed").Reason, "The input exceeds the context window.")
}
