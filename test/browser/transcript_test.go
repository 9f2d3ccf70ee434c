package browser_test

import (
	"context"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestFollowAnAgent(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(_ context.Context, r provider.Request) provider.Reply {
		if len(r.Results) == 0 {
			return provider.Reply{Text: "I will <b>look</b> first.", Command: "echo $((6 * 7)) apples"}
		}
		return provider.Reply{Text: "They are counted."}
	})
	defer model.Close()
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	f.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "none").OK()
	id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "count", "--harness", "codex", "--model", "mock/scripted", "--budget", "100", "--prompt", "Count the apples").ID

	tab := chrome.SignIn(t, f, f.Admin)
	f.Admin.Run("run", "wait", "demo", id).Refused("spent its budget")
	tab.Go("/demo/-/runs/" + id)
	tab.Sees("I will <b>look</b> first.", "turn-1 · 100 tokens in, 20 out", "120 of 100")
	tab.Click("#raise > summary")
	tab.Type(`[name="budget"]`, "5000")
	tab.Follow("Go on")
	tab.Sees("They are counted.", "240 of 5,000", "succeeded") // after which nothing moves
	tab.Click(".tool-call > summary")
	tab.Sees("42 apples")
	tab.Inspect("agent-run")
}
