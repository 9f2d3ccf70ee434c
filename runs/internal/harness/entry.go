package harness

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// EntryKind says whose words an entry has.
type EntryKind string

// The kinds of entry.
const (
	User      EntryKind = "user"
	Assistant EntryKind = "assistant"
	Thinking  EntryKind = "thinking"
	Call      EntryKind = "call"
	Result    EntryKind = "result"
)

// Entry is a part of a transcript, in the same form for every harness.
type Entry struct {
	Kind EntryKind `json:"kind"`
	Tool string    `json:"tool,omitempty"` // of a call
	ID   string    `json:"id,omitempty"`   // ties a result to its call
	Text string    `json:"text"`
	// Failed is set on a result that the harness marked as an error.
	Failed bool `json:"failed,omitempty"`
}

// Heard reports whether a turn's entries show that the agent was told a text.
func Heard(entries []Entry, text string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Kind == User && strings.Contains(e.Text, strings.TrimSpace(text)) })
}

// settled reports whether entries hold a reply, and a result for each of its calls.
func settled(entries []Entry) (replied bool) {
	open := map[string]bool{}
	for _, e := range entries {
		switch e.Kind {
		case Call:
			open[e.ID], replied = true, true
		case Result:
			delete(open, e.ID)
		case Assistant:
			replied = true
		}
	}
	return replied && len(open) == 0
}

// only picks the entries of one kind.
func only(kind EntryKind, entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Kind != kind })
}

// resultsOf picks the entries that are results of these calls.
func resultsOf(calls, entries []Entry) []Entry {
	ids := map[string]bool{}
	for _, call := range only(Call, calls) {
		ids[call.ID] = true
	}
	return slices.DeleteFunc(only(Result, entries), func(e Entry) bool { return !ids[e.ID] })
}

func withoutBlanks(entries []Entry) []Entry {
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Text == "" && e.ID == "" })
}

// content is a message's text, whether it is a string or a list of parts.
type content []part

type part struct {
	Type, Text, Thinking string
	ID, Name             string
	Arguments            json.RawMessage
}

func (c *content) UnmarshalJSON(data []byte) error { return textOrList(data, (*[]part)(c)) }

// textOrList reads a string as a list of one text. It takes what it can of any other value, since
// an error here would keep the rest of the message from being read.
func textOrList[T any](data []byte, list *[]T) error {
	if data[0] == '"' {
		data = slices.Concat([]byte(`[{"type":"text","text":`), data, []byte("}]"))
	}
	_ = json.Unmarshal(data, list)
	return nil
}

func (c content) String() string {
	var text bytes.Buffer
	for _, p := range c {
		if p.Text != "" {
			text.WriteString(p.Text + "\n")
		}
	}
	return string(bytes.TrimSpace(text.Bytes()))
}

// callText is a shell tool's command, and any other tool's arguments.
func callText(arguments []byte) string {
	var shell struct{ Cmd, Command string }
	if _ = json.Unmarshal(arguments, &shell); shell.Cmd+shell.Command != "" {
		return shell.Cmd + shell.Command
	}
	return string(arguments)
}
