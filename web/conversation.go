package web

import (
	"cmp"
	"encoding/json"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/web/internal/markdown"
)

const (
	turnsParam = "turns" // how many of the latest to leave out
	maxTurns   = 40
	// maxMessages is how many of the latest events that were sent to a run its page can place.
	maxMessages = 200
)

// conversation is what a run's agent was told, and what it said and did.
type conversation struct {
	Task          message
	Instructions  string // the standing prompt of the trigger that started the run
	Turns         []turnView
	Unheard       []message
	Until, Sent   time.Time // of the latest turn shown, and of the latest of Unheard
	Before, After string    // links to the turns on either side
}

// message is something that the agent was told, in a person's words.
type message struct {
	Who, Did    string
	Title, Text string
	URL         string // of what it is about
	Time        time.Time
}

type turnView struct {
	api.Turn
	Parts []turnPart
}

// turnPart has a Message, or else is an entry of the kind assistant, thinking, call or given.
type turnPart struct {
	api.TurnEntry
	Message *message
}

// How the harnesses say, in a tool's result, that it failed.
var toolFailure = regexp.MustCompile(`(?m)^(?:(?:Process|Command) exited with code|Exit code:?) -?[1-9]\d*$|\A<tool_use_error>`)

// pauseResult is in what `bailey ask`, `sleep` and `wait` tell an agent. They exit with a status that is no failure.
const pauseResult = "status 75 is no error"

// Failed reports whether a call went wrong.
func (p turnPart) Failed() bool {
	return (p.TurnEntry.Failed || toolFailure.MatchString(p.Result)) && !strings.Contains(p.Result, pauseResult)
}

const ran = "Ran"

// Verb is the tool's name, or a plainer word for a shell.
func (p turnPart) Verb() string {
	if slices.Contains([]string{"exec_command", "shell", "shell_command", "bash"}, strings.ToLower(p.Tool)) {
		return ran
	}
	return p.Tool
}

// Output is a call's result, without the statistics that Codex puts before it.
func (p turnPart) Output() string {
	if head, output, found := strings.Cut(p.Result+"\n", "\nOutput:\n"); found && strings.HasPrefix(head, "Chunk ID:") {
		return strings.TrimSpace(output + toolFailure.FindString(head))
	}
	return p.Result
}

// What the forge adds to a prompt: a brief from memory, and events, which the page has from their own records.
var addedToPrompt = regexp.MustCompile(`(?m)^From the repository's memory, |^\S+ sent the event "`)

func readConversation(v *visit, run api.Run) (c conversation, err error) {
	transcript, err := call(v, api.RunTranscriptOp, api.RunTranscript{InRun: inRun(v), Limit: maxTurns, Offset: v.number(turnsParam)})
	if err != nil {
		return c, err
	}
	sent, err := call(v, api.RunEventsOp, api.RunEvents{InRun: inRun(v), Page: api.Page{Limit: maxMessages}})
	if err != nil {
		return c, err
	}
	if run.ForkOf == "" { // a fork's first turn has the task, and its own prompt comes later
		c.Task = message{Who: run.StartedBy, Did: "asked", Text: run.Prompt, Time: run.Created}
	}
	heard := map[string][]message{}
	for _, e := range slices.Backward(sent) {
		switch m := inWords(v, e); {
		case e.First && run.Harness != "":
			c.Task, c.Instructions = m, c.Task.Text
		case e.Turn != "":
			heard[e.Turn] = append(heard[e.Turn], m)
		case run.Harness != "" && !e.Time.Before(run.Created):
			c.Unheard, c.Sent = append(c.Unheard, m), e.Time
		}
	}
	for _, turn := range transcript.Turns {
		c.Turns, c.Until = append(c.Turns, showTurn(turn, heard[turn.Step], cmp.Or(c.Instructions, c.Task.Text))), turn.Time
	}
	turns := v.pager(turnsParam, maxTurns, transcript.Earlier > 0)
	c.Before, c.After = turns.Next, turns.Previous
	return c, nil
}

// showTurn puts the messages that a turn heard in place of the text that carried them, and leaves out a prompt that is shown already.
func showTurn(turn api.Turn, heard []message, prompt string) turnView {
	view := turnView{Turn: turn}
	hear := func() {
		for _, m := range heard {
			view.Parts = append(view.Parts, turnPart{Message: &m})
		}
		heard = nil
	}
	for _, e := range turn.Entries {
		typed := e.Text
		if e.Text, e.Result = plainText(e.Text), plainText(strings.TrimSpace(e.Result)); e.Kind != "user" {
			view.Parts = append(view.Parts, turnPart{TurnEntry: e})
			continue
		}
		added := addedToPrompt.FindStringIndex(typed)
		if added != nil {
			typed = typed[:added[0]]
		}
		// A transcript cuts a long text short.
		if typed = strings.TrimSpace(typed); !strings.HasPrefix(strings.TrimSpace(prompt), typed[:min(len(typed), 1000)]) {
			view.Parts = append(view.Parts, turnPart{Message: &message{Did: "To the agent", Text: plainText(typed)}})
		}
		if added != nil {
			hear()
		}
		if added != nil && typed != "" { // a prompt, and not a message alone
			e.Kind = "given"
			view.Parts = append(view.Parts, turnPart{TurnEntry: e})
		}
	}
	hear()
	return view
}

var eventWords = map[string]string{
	events.TaskAssigned: "assigned this task", events.TaskComment: "commented on the task", events.Comment: "commented",
	events.ChangesRequested: "asked for changes", events.ReviewRequested: "asked for a review", events.ReviewSubmitted: "sent a review",
	events.CheckFailed: "reported a failed check", events.PlaceConflicted: "found a conflict with the target",
	events.Push: "pushed", events.Schedule: "started it on schedule",
}

// inWords says who sent an event, and why.
func inWords(v *visit, sent api.SentEvent) message {
	m := message{Who: sent.Actor, Text: sent.Data, Time: sent.Time}
	var e api.Event
	switch {
	case sent.Trigger != "" && json.Unmarshal([]byte(sent.Data), &e) == nil:
		m.Who, m.Did, m.Title, m.Text = e.Actor, cmp.Or(eventWords[e.Kind], "caused the event "+e.Kind), e.Title, e.Text
		if e.PlaceID != "" {
			m.URL = repoURL(v.repo.Name, "places", e.PlaceID)
		} else if e.Task != "" {
			m.URL = repoURL(v.repo.Name, "tasks", e.Task)
		}
		if e.Path != "" {
			m.Did += " on " + e.Path
		} else if len(e.Checks) > 0 {
			m.Did += ": " + strings.Join(e.Checks, ", ")
		}
	case sent.Name == answerEvent:
		m.Did = "answered"
	case sent.Name != steerEvent:
		m.Did = "sent the event " + sent.Name
	}
	return m
}

// unfinishedReply is what conversation.js shows of a reply that has no turn yet.
type unfinishedReply struct {
	HTML    template.HTML `json:"html"`
	Calls   []string      `json:"calls"`
	Began   int64         `json:"began"` // in microseconds, or zero if there is no reply
	Version string        `json:"version"`
}

func sendReply(v *visit) error {
	reply, err := call(v, api.RunReplyOp, api.RunReply{InRun: inRun(v), After: v.query("after")})
	if err != nil {
		return err
	}
	calls := []string{}
	for _, e := range reply.Calls {
		if verb := (turnPart{TurnEntry: e}).Verb(); verb != ran {
			e.Text = verb + " " + e.Text
		}
		calls = append(calls, new(frame).Excerpt(plainText(e.Text)))
	}
	v.response.Header().Set("Cache-Control", "no-store")
	return v.echo.JSON(http.StatusOK, unfinishedReply{markdown.Comment(plainText(reply.Text)), calls, max(reply.Began.UnixMicro(), 0), reply.Version})
}

// Number writes a count with commas between its thousands.
func (*frame) Number(n int) string { return humanize.Comma(int64(n)) }
