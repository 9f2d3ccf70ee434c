package web

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
)

func TestAPromptLosesNoWordsToItsTitle(t *testing.T) {
	long := strings.Repeat("é word ", 20)
	for _, c := range []struct{ prompt, title, body string }{
		{" Fix  it\n\nKeep the tests.\n", "Fix it", "Keep the tests."},
		{long + "end", strings.Repeat("é word ", 11) + "é…", long + "end"},
		{"", "", ""},
	} {
		if title, body := splitPrompt(c.prompt); title != c.title || body != c.body {
			t.Errorf("%q gives %q and %q", c.prompt, title, body)
		}
	}
}

func TestATurnShowsEachThingThatTheAgentWasToldOnce(t *testing.T) {
	for told, want := range map[string]string{
		"Count": "assistant heard",
		"Count\n\nFrom the repository's memory, as background:\n\nnotes": "heard given assistant",
		"ana sent the event \"steer\".\nheard":                           "heard assistant",
		"The Jailer refused a file":                                      "The Jailer refused a file assistant heard",
	} {
		turn := api.Turn{Entries: []api.TurnEntry{{Kind: "user", Text: told}, {Kind: "assistant", Text: "Done."}}}
		var shown []string
		for _, part := range showTurn(turn, []message{{Text: "heard"}}, "Count").Parts {
			if part.Message != nil {
				part.Kind = part.Message.Text
			}
			shown = append(shown, part.Kind)
		}
		if got := strings.Join(shown, " "); got != want {
			t.Errorf("%q shows as %q", told, got)
		}
	}
}
