package agents

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAnAgentSleepsThroughAnOverloadAndARestart(t *testing.T) {
	withEach(t, table, func(t *testing.T, open func(provider.Script) *fixture) {
		var back atomic.Bool
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			if len(r.Results) == 1 && !back.Load() {
				return provider.Reply{Status: map[string]int{"/v1/messages": 529, "/v1/chat/completions": 503, "/v1/responses": 429}[r.Path], Text: "Overloaded"}
			}
			return provider.Commands("echo one >>list")(ctx, r)
		})
		id := d.start("patient", "Count")
		slept := func(count string) func() bool {
			return func() bool { return strings.Contains(d.Admin.Run("run", "logs", "demo", id).OK(), count) }
		}
		rig.Eventually(t, "the agent sleeps", slept("(1 of 12)"))
		if d.harness == "codex" { // the forge treats any harness alike from here on
			rig.Eventually(t, "that is on record", func() bool { return d.show(id).State == "sleeping" })
			d.Kill()
			d.Start()
			rig.Eventually(t, "it sleeps again", slept("(2 of 12)"))
		}
		back.Store(true)
		if run := d.end(id, "succeeded"); d.file(id, "list") != "one" || run.Usage.Total != 2*perCall || len(run.Steps) != 2 {
			t.Errorf("the file %q, %+v, %+v", d.file(id, "list"), run.Usage, run.Steps)
		}
		d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), ": Overloaded; sleeping for 2s before trying again (1 of 12)")
	})
}

// much follows a command, since pi compacts nothing of its latest 20,000 tokens.
const much = "; yes $(seq 30) | head -c 45000"

// The conversation is one that the harness has resumed, so its summary must cover what came before.
func TestAnAgentCompactsAConversationThatIsPastTheContext(t *testing.T) {
	withEach(t, rowsOf("claude", "codex", "opencode", "pi"), func(t *testing.T, open func(provider.Script) *fixture) {
		const summary = "So far, two are counted."
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case strings.Contains(r.Body, summary):
				return provider.Reply{Text: "Done."}
			case asksForSummary(r) && strings.Contains(r.Body, "Count the widgets"):
				return provider.Reply{Text: summary}
			case asksForSummary(r): // pi sums up its latest turn apart
				return provider.Reply{Text: "Nothing."}
			case len(r.Results) > 1:
				return provider.Reply{Full: true}
			}
			return provider.Commands("echo one >>list; bailey sleep 1ms"+much, "echo two >>list"+much)(ctx, r)
		})
		id := d.start("long", "Count the widgets")
		d.end(id, "succeeded")
		if d.file(id, "list") != "one\ntwo" {
			t.Errorf("the file %q", d.file(id, "list"))
		}
		d.holds(d.last().Body, summary)
		d.holds(d.Admin.Run("run", "transcript", "demo", id).OK(), "echo one", "echo two", "Done.")
		if d.harness != "opencode" { // ACP does not tell of it
			d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "is being compacted")
		}
	})
}

// asksForSummary knows the words of each harness.
func asksForSummary(r provider.Request) bool {
	return r.Heard("CHECKPOINT COMPACTION") || r.Heard("<conversation>") || r.Heard("# Conversation") || strings.Contains(r.Body, "create a detailed summary")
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
	withEach(t, rowsOf("claude", "codex", "opencode", "pi"), func(t *testing.T, open func(provider.Script) *fixture) {
		var summarised atomic.Bool
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			if summarised.Load() || asksForSummary(r) {
				summarised.Store(true)
				return provider.Reply{Text: "Done."}
			}
			reply := provider.Commands("true"+much, "true"+much)(ctx, r)
			reply.Input = 99_000 // far from the context that any harness would assume
			return reply
		})
		d.Admin.Run("model", "add", "mock", "--replace", "--kind", d.kind, "--url", d.provider.URL, "--key", d.key,
			"--header", "Workspace-Id: w1", "--context", "100000", "--max-output", "3000").OK()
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
