package harness

import (
	"io"
	"testing"
)

func TestATriggersRunIsBriefedOnItsEvent(t *testing.T) {
	for want, messages := range map[string][]Message{
		"Do the task.":  {{Number: 1, Text: "a schedule's event"}},
		"Round the tax": {{Number: 1, Text: `{"title": "Round the tax"}`, Task: "Round the tax"}},
	} {
		var asked string
		withBrief(Job{Prompt: "Do the task.", Messages: messages}, func(_, task string, _ func([]string, any) error) (string, error) {
			asked = task
			return "", nil
		}, io.Discard)
		if asked != want {
			t.Errorf("memory was asked %q, not %q", asked, want)
		}
	}
}
