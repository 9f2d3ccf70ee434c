package triggers

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The real pi takes a task from its assignment to the trunk, and the forge is killed while it revises.
func TestATaskComesBackAsAReviewedPlace(t *testing.T) {
	t.Parallel()
	var stalled atomic.Bool
	model := provider.Start(func(ctx context.Context, r provider.Request) provider.Reply {
		switch reviewed, done := r.Heard("Say it louder."), len(r.Results); {
		case !r.Heard("Greet the world"):
			return provider.Reply{Text: "I was given no task."}
		case done == 0:
			return provider.Reply{Command: "echo hello >> greeting"}
		case reviewed && done == 1:
			return provider.Reply{Command: "echo HELLO >> greeting"}
		case reviewed && stalled.CompareAndSwap(false, true):
			<-ctx.Done()
		}
		return provider.Reply{Text: "Done."}
	})
	t.Cleanup(model.Close)
	f, trunk := withTriggers(t, `triggers:
  - name: work
    on: [task-assigned, changes-requested]
    as: agent-1
    wake: review
    harness: pi
    model: mock/scripted
    prompt: Do what the event asks.
`, "--mount", rig.Harnesses(t))
	trunk.Commit("Check", rig.Files{".bailey/policy.yaml": "promotion: {approvals: 1, checks: [{name: loud, run: grep HELLO greeting}]}\n"})
	trunk.Git("push", "origin", "HEAD:main").OK()
	human := f.Admin
	human.Run("model", "add", "mock", "--kind", "anthropic", "--url", model.URL, "--key", "not-a-real-key").OK()
	human.Run("trigger", "enable", "demo", "work").OK()

	task := rig.JSON[api.Task](human, "task", "open", "demo", "Greet the world", "--assign", "agent-1")
	place := finished(t, f, 1)[0].Place
	human.Run("place", "request-changes", "demo", place, "Say it louder.").OK()
	rig.Eventually(t, "the revision's first turn is over", stalled.Load)
	f.Kill()
	f.Start()
	finished(t, f, 2)
	human.Run("place", "check", "demo", place).OK()
	human.Run("place", "approve", "demo", place).OK()
	human.Run("place", "promote", "demo", place).OK()

	if task = rig.JSON[api.TaskDetail](human, "task", "show", "demo", task.ID).Task; task.State != "closed" {
		t.Errorf("the task is %s", task.State)
	}
	trunk.Git("pull", "origin", "main").OK()
	if greeting := trunk.Git("show", "HEAD:greeting").OK(); greeting != "hello\nHELLO" {
		t.Errorf("the trunk has %q", greeting)
	}
	// Each call is known by how many tool results it carries. Only the one that was cut off is made again.
	var calls []int
	for _, r := range model.Requests() {
		calls = append(calls, len(r.Results))
		if told := strings.Count(strings.Join(r.Prompts, ""), "Say it louder."); told > 1 {
			t.Errorf("the agent was told of the review %d times", told)
		}
	}
	if !slices.Equal(calls, []int{0, 1, 1, 2, 2}) {
		t.Errorf("the provider got calls with %v results", calls)
	}
	f.Check("demo")
}
