package triggers

import (
	"context"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// With no trigger in any file, the real pi is started by a task, and brought back by a failed check and by a review.
func TestAConfiguredAgentWorksByItself(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(_ context.Context, r provider.Request) provider.Reply {
		switch done := len(r.Results); {
		case done == 0 && r.Heard("Greet the world"):
			return provider.Reply{Command: "echo hello >> greeting"}
		case done == 1 && r.Heard("check-failed"):
			return provider.Reply{Command: "echo HELLO >> greeting"}
		case done == 2 && r.Heard("Say goodbye too."):
			return provider.Reply{Command: "echo goodbye >> greeting"}
		case done == 3 && r.Heard("And sign it."):
			return provider.Reply{Command: "echo yours >> greeting"}
		}
		return provider.Reply{Text: "Done."}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	human, other := f.Admin, f.Admin.Agent("agent-2")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": "promotion: {approvals: 1, checks: [{name: loud, run: grep HELLO greeting}]}\n"}, human.Agent("agent-1"), other)
	human.Run("model", "add", "mock", "--kind", "anthropic", "--url", model.URL, "--key", "not-a-real-key").OK()
	configure := []string{"agent", "configure", "agent-1", "--harness", "pi", "--model", "mock/scripted", "--budget", "900000", "--repo", "demo"}
	if r := human.Run(append(configure, "--repo", "missing")...); r.Status == 0 || len(rig.JSON[[]api.Trigger](human, "trigger", "list", "demo")) > 0 {
		t.Fatal("a refusal for one repository left the agent configured in another")
	}
	human.Run(configure...).OK()
	f.Kill()
	f.Start()

	if r := human.Run("task", "open", "demo", "Greet the world", "--assign", "agent-1"); r.Status != 0 || r.Stderr != "" {
		t.Fatalf("the assignment says %q", r.Stderr)
	}
	place := finished(t, f, 2)[0].Place
	human.Run("place", "request-changes", "demo", place, "Say goodbye too.").OK()
	finished(t, f, 3)
	task := rig.JSON[api.Place](human, "place", "show", "demo", place).Task
	other.Run("task", "comment", "demo", task, "An agent's remark starts nothing.").OK()
	human.Run("task", "comment", "demo", task, "And sign it.").OK()
	finished(t, f, 4)
	if diff := human.Run("place", "diff", "demo", place).OK(); !strings.Contains(diff, "+hello\n+HELLO\n+goodbye\n+yours") {
		t.Errorf("the Place has\n%s", diff)
	}
	if shown := rig.JSON[api.Trigger](human, "trigger", "show", "demo", "agent:agent-1"); shown.State != "enabled" || shown.Budget != 900000 {
		t.Errorf("the trigger is %+v", shown)
	}

	warns := func(why string) {
		t.Helper()
		if r := human.Run("task", "open", "demo", "More", "--assign", "agent-1"); r.Status != 0 || !strings.Contains(r.Stderr, why) {
			t.Errorf("the assignment says %q, not %q", r.Stderr, why)
		}
	}
	human.Run("model", "remove", "mock").OK()
	warns("mock")
	human.Run("trigger", "disable", "demo", "agent:agent-1").OK()
	warns("not configured")
	finished(t, f, 4)
	f.Check("demo")
}
