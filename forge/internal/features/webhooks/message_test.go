package webhooks

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/runs/events"
)

func decoded(t *testing.T, e events.Event) (m message) {
	t.Helper()
	encoded, err := encodeMessage(e)
	if err != nil || json.Unmarshal(encoded, &m) != nil || !strings.Contains(string(encoded), `"allowed_mentions":{"parse":[]}`) {
		t.Fatalf("%s: %v", encoded, err)
	}
	return m
}

func TestALineSaysWhatHappenedAndWhere(t *testing.T) {
	m := decoded(t, events.Event{Kind: events.RunAsked, Repo: "demo", Actor: "agent-1", Title: "Fix the login", Text: "A <b> or\nan <i>?", URL: "https://forge.test/x"})
	if want := "demo: agent-1 has a question about `Fix the login`: `A <b> or an <i>?` https://forge.test/x"; m.Content != want || m.Text != slackEscapes.Replace(want) {
		t.Errorf("Discord gets %s\nand Slack %s", m.Content, m.Text)
	}
}

func TestNoTextBecomesMarkupOrAMention(t *testing.T) {
	codeSpan := regexp.MustCompile("`[^`]*[^`\\\\]`")
	for _, hostile := range []string{"` <!channel> @everyone <@U1> *loud* [a](https://evil.test)\n# big `\\", strings.Repeat("@", 5000), `\`} {
		for _, kind := range events.Kinds() {
			m := decoded(t, events.Event{Kind: kind, Repo: hostile, Actor: hostile, Title: hostile, Text: hostile, Target: hostile, Reviewer: hostile, Assignee: hostile, Checks: []string{hostile}})
			outside := codeSpan.ReplaceAllString(m.Content, "")
			if strings.ContainsAny(outside, "`<@*[#\n\\") || strings.ContainsAny(m.Text, "<>") || strings.Contains(m.Text, "@e") || strings.Contains(m.Text, "://") ||
				utf8.RuneCountInString(m.Content) > 1500 || strings.Contains(kind, "-") && strings.Contains(outside, kind) {
				t.Errorf("%s reads %.500s", kind, m.Content)
			}
		}
	}
}
