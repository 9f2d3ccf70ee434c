package webhooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
)

const (
	// maxQuoted keeps a line within Discord's 2,000 characters, whatever its few quotations hold.
	maxQuoted = 150
	// suppressEmbeds is the flag that keeps Discord from fetching the link.
	suppressEmbeds = 1 << 2
)

// message is what a webhook is sent. Slack and Discord each read their own keys, and ignore the rest.
type message struct {
	Type      string       `json:"type"`
	Timestamp time.Time    `json:"timestamp"`
	Data      events.Event `json:"data"`

	Text        string `json:"text"` // for Slack, and the chats that copy it
	UnfurlLinks bool   `json:"unfurl_links"`

	Content         string `json:"content"` // for Discord
	Flags           int    `json:"flags"`
	AllowedMentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

var (
	slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// Nothing but a backtick ends a code span. Slack finds links even in one, and other chats find mentions.
	inert     = strings.NewReplacer("`", "'", "@", "@\u200b", "://", ":\u200b//")
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9/-]{0,99}$`)
)

func encodeMessage(e events.Event) ([]byte, error) {
	line := name(e.Repo) + ": " + sentence(e) + " " + e.URL
	return json.Marshal(message{Type: e.Kind, Timestamp: e.Time, Data: e, Text: slackEscapes.Replace(line), Content: line, Flags: suppressEmbeds})
}

// quote makes a user's words a code span, in which both chats show markup as it is.
func quote(words string) string {
	line := []rune(text.Line(strings.Join(strings.Fields(words), " ")))
	if len(line) > maxQuoted {
		line = append(line[:maxQuoted], '…')
	}
	// Discord would let a last backslash escape the closing backtick.
	return "`" + cmp.Or(strings.TrimRight(inert.Replace(string(line)), `\`), "…") + "`"
}

func name(typed string) string {
	if plainName.MatchString(typed) {
		return typed
	}
	return quote(typed)
}

// sentence says what happened, for someone who has not followed the repository.
func sentence(e events.Event) string {
	who := name(e.Actor)
	what := quote(cmp.Or(e.Title, e.Place, strings.TrimPrefix(strings.TrimPrefix(e.Ref, refs.Heads), refs.Tags), e.Trigger))
	ending := "."
	if words := cmp.Or(e.Cause, e.Text); strings.TrimSpace(words) != "" {
		ending = ": " + quote(words)
	}
	switch e.Kind {
	case events.PushHeld:
		return "A push by " + who + " is held for a maintainer" + ending
	case events.PlaceConflicted:
		return what + " conflicts with " + name(e.Target) + ending
	case events.PlaceLeftQueue:
		return what + " left the queue" + ending
	case events.ReviewRequested:
		return fmt.Sprintf("%s asked %s to review %s.", who, name(e.Reviewer), what)
	case events.CheckRequested:
		return what + " waits for a report of " + quote(strings.Join(e.Checks, ", ")) + "."
	case events.CheckFailed:
		return what + " failed its checks: " + quote(strings.Join(e.Checks, ", "))
	case events.ChecksPassed:
		return what + " passed its checks."
	case events.TaskAssigned:
		return fmt.Sprintf("%s gave the task %s to %s.", who, what, name(e.Assignee))
	case events.TaskOpened:
		return who + " opened the task " + what + "."
	case events.RunAsked:
		return who + " has a question about " + what + ending
	case events.RunSucceeded, events.RunFailed:
		return fmt.Sprintf("The run of %s in %s %s%s", who, what, strings.TrimPrefix(e.Kind, "run-"), ending)
	case events.Schedule, events.Webhook:
		return "The trigger " + what + " fired."
	}
	return who + " " + cmp.Or(verbs[e.Kind], e.Kind) + " " + what + ending
}

var verbs = map[string]string{
	events.Push: "pushed to", events.PlaceOpened: "opened", events.PlacePromoted: "promoted", events.PlaceDiscarded: "discarded",
	events.PlaceRestored: "restored", events.PlaceReady: "is ready for a review of", events.ReviewSubmitted: "reviewed", events.Comment: "commented on",
	events.Approved: "approved", events.ChangesRequested: "asked for changes to", events.TaskComment: "commented on the task",
	events.TaskClosed: "closed the task", events.RunCancelled: "stopped the run in",
}
