package triggers

import (
	"testing"

	"github.com/bailey-forge/bailey/runs/events"
)

func TestAConfiguredAgentLeavesAnEventToTheFile(t *testing.T) {
	configured, err := Agent{Name: "Agent-1", Harness: "pi", Model: "mock/any"}.Trigger()
	if err != nil {
		t.Fatal(err)
	}
	ready := []armed{{Trigger: Trigger{Name: "work", On: []string{events.TaskAssigned}, As: "agent-1", Run: "true"}}, {Trigger: configured}}
	for kind, want := range map[string]string{events.TaskAssigned: "work", events.CheckFailed: "agent:agent-1"} {
		fired := listeners(ready, events.Event{Kind: kind, Assignee: "Agent-1", Owner: "Agent-1"}, "main")
		if len(fired) != 1 || fired[0].Name != want {
			t.Errorf("%s fires %v, not %s alone", kind, fired, want)
		}
	}
}
