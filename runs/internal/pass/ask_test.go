package pass

import "testing"

func TestAClosingQuestionIsFound(t *testing.T) {
	for message, want := range map[string]string{
		"I read the code.\n\nWhich database do you use?":   "Which database do you use?",
		"**Should I go on?** Let me know.":                 "**Should I go on?** Let me know.",
		"Which one?\n\n1. Postgres\n2. SQLite":             "Which one?\n\n1. Postgres\n2. SQLite",
		"Why did it fail? A typo.\n\nIt is fixed already.": "",
		"See https://example.com/?page=2 for more.":        "",
		"It reads:\n\n```\nx = a ? b : c\n```":             "",
		"":                                                 "",
	} {
		if got := closingQuestion(message); got != want {
			t.Errorf("%q asks %q, not %q", message, got, want)
		}
	}
}
