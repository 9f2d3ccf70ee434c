package triggers

import (
	"context"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestATriggersRunIsBriefedOnItsTaskAndThenOnItsReview(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(_ context.Context, r provider.Request) provider.Reply {
		if r.Since == 0 {
			return provider.Reply{Command: "echo '// more' >> fetch.go"}
		}
		return provider.Reply{Text: "Done."}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	human := f.Admin
	f.Seed("demo", rig.Files{"fetch.go": "package demo\n\nfunc Download() {}\n", "tax.go": "package demo\n\nfunc RoundTax() {}\n", "lint.sh": "# Run the linter.\n",
		".bailey/triggers.yaml": "triggers: [{name: work, on: [task-assigned, changes-requested], as: agent-1, harness: pi, model: mock/scripted, prompt: Run the linter.}]\n"},
		human.Agent("agent-1"))
	lessons := map[string]string{"fetch.go": "Always close the body.", "tax.go": "Amounts are in cents.", "lint.sh": "The linter is slow."}
	for file, lesson := range lessons {
		human.Run("memory", "add", "demo", lesson, "--cite", file).OK()
	}
	human.Run("model", "add", "mock", "--kind", "anthropic", "--url", model.URL, "--key", "not-a-real-key").OK()
	human.Run("trigger", "enable", "demo", "work").OK()
	heardOf := func(files string) {
		t.Helper()
		requests := model.Requests()
		for file, lesson := range lessons {
			if last := requests[len(requests)-1]; last.Heard(lesson) != strings.Contains(files, file) {
				t.Errorf("the agent should hear of %s, and was told %q", files, last.Prompts)
			}
		}
	}

	human.Run("task", "open", "demo", "Give Download a timeout", "--assign", "agent-1").OK()
	place := finished(t, f, 1)[0].Place
	heardOf("fetch.go")
	human.Run("place", "request-changes", "demo", place, "Do the same in tax.go.").OK()
	finished(t, f, 2)
	heardOf("fetch.go tax.go")
}
