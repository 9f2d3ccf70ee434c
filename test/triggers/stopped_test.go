package triggers

import (
	"context"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The real Codex is configured, and each of its runs stops short of a change in another way.
func TestAnAgentThatStopsShortIsAPersonsTurn(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(ctx context.Context, r provider.Request) provider.Reply {
		switch {
		case r.Heard("Make it blue."):
			return provider.Reply{Text: "Which shade?"}
		case r.Heard("Paint the shed"):
			return provider.Reply{Command: "bailey ask 'Which colour?'"}
		case r.Heard("Be refused"):
			return provider.Reply{Status: 400, Text: "no such model"}
		}
		<-ctx.Done()
		return provider.Reply{}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	human, writer := f.Admin, f.Human("writer")
	work := f.Seed("demo", rig.Files{"README.md": "# Demo\n"}, human.Agent("agent-1"), writer)
	human.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "not-a-real-key").OK()
	human.Run("agent", "configure", "agent-1", "--harness", "codex", "--model", "mock/scripted", "--repo", "demo").OK()
	assign := func(title string) string {
		return rig.JSON[api.Task](human, "task", "open", "demo", title, "--assign", "agent-1").ID
	}
	calls := func(phrase string) {
		rig.Eventually(t, "the provider hears "+phrase, func() bool {
			all := model.Requests()
			return len(all) > 0 && all[len(all)-1].Heard(phrase)
		})
	}

	// A writer's comment answers a question. Closing the task settles the next one.
	task := assign("Paint the shed")
	until(t, f, "asks: Which colour", "inbox")
	writer.Run("place", "comment", "demo", "task-"+task, "Make it blue.").OK()
	until(t, f, "asks: Which shade", "inbox")
	finished(t, f, 1)
	human.Run("task", "close", "demo", task).OK()
	until(t, f, "waiting .* its run ended with no change", "inbox")

	assign("Be refused")
	until(t, f, "waiting .* its run failed: .*no such model", "inbox")
	if theirs := writer.Run("inbox").OK(); strings.Contains(theirs, "waiting") {
		t.Errorf("a writer who cannot retry the runs has\n%s", theirs)
	}

	// Nothing goes on spending for a Place that has closed, be it the agent's own or one that it reviews.
	task = assign("Think for ever")
	calls("Think for ever")
	human.Run("place", "discard", "demo", "task-"+task).OK()
	human.Run("run", "wait", "demo", runsOf(f)[0].ID).Refused("cancelled, because admin discarded the Place")

	work.Commit("Add a file", rig.Files{"new.txt": "new\n"})
	work.Git("push", "origin", "HEAD:refs/heads/feature").OK()
	if r := human.Run("place", "edit", "demo", "feature", "--reviewer", "agent-1"); r.Status != 0 || r.Stderr != "" {
		t.Fatalf("the request says %q", r.Stderr)
	}
	calls("Review a change")
	human.Run("place", "promote", "demo", "feature").OK()
	human.Run("run", "wait", "demo", runsOf(f)[0].ID).Refused("discarded the Place review-agent-1")
	f.Check("demo")
}
