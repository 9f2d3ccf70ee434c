package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// The APIs in which a model replies, by their paths.
const (
	messagesAPI  = "/v1/messages"
	responsesAPI = "/v1/responses"
	chatAPI      = "/v1/chat/completions"
)

// message is one item of a conversation, in any of the APIs.
type message struct {
	Type, Role, Name string
	Content          blocks
	// Responses has calls, results and reasoning as items of their own.
	CallID           string `json:"call_id"`
	Arguments, Input string
	Output, Summary  content
	// Chat Completions has these.
	Reasoning  string     `json:"reasoning_content"`
	ToolCalls  []toolCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
}

type toolCall struct {
	Index    int
	ID       string
	Function struct{ Name, Arguments string }
}

// block is a part of a message. Its own parts have none, so no depth of nesting makes it slow to read.
type block struct {
	Type, Text, Thinking string
	ID, Name             string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Content              content
}

type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error { return textOrList(data, (*[]block)(b)) }

// readMessage leaves out the fields that are not of the expected type.
func readMessage(item []byte) (m message) {
	_ = json.Unmarshal(item, &m)
	return m
}

func (m message) isSystem() bool {
	return m.Role == "system" || m.Role == "developer" || m.Type == "additional_tools"
}

func (m message) byModel() bool {
	return m.Role == "assistant" || m.Type == "reasoning" || strings.HasSuffix(m.Type, "_call")
}

func (m message) entries() (entries []Entry) {
	switch {
	case m.isSystem():
		return nil
	case m.Type == "reasoning":
		return withoutBlanks([]Entry{{Kind: Thinking, Text: m.Summary.String()}})
	case m.CallID != "" && strings.HasSuffix(m.Type, "_call"):
		return []Entry{{Kind: Call, ID: m.CallID, Tool: cmp.Or(m.Name, m.Type), Text: cmp.Or(m.Input, callText([]byte(m.Arguments)))}}
	case m.CallID != "":
		return []Entry{{Kind: Result, ID: m.CallID, Text: m.Output.String()}}
	case m.Role == "tool":
		var parts content
		for _, b := range m.Content {
			parts = append(parts, part{Text: b.Text})
		}
		return []Entry{{Kind: Result, ID: m.ToolCallID, Text: parts.String()}}
	}
	speaker := User
	if m.byModel() {
		speaker = Assistant
	}
	entries = []Entry{{Kind: Thinking, Text: m.Reasoning}}
	for _, b := range m.Content {
		switch b.Type {
		case "thinking":
			entries = append(entries, Entry{Kind: Thinking, Text: b.Thinking})
		case "tool_use":
			entries = append(entries, Entry{Kind: Call, ID: b.ID, Tool: b.Name, Text: callText(b.Input)})
		case "tool_result":
			entries = append(entries, Entry{Kind: Result, ID: b.ToolUseID, Text: b.Content.String(), Failed: b.IsError})
		default:
			entries = append(entries, Entry{Kind: speaker, Text: strings.TrimSpace(b.Text)})
		}
	}
	for _, call := range m.ToolCalls {
		entries = append(entries, Entry{Kind: Call, ID: call.ID, Tool: call.Function.Name, Text: callText([]byte(call.Function.Arguments))})
	}
	return withoutBlanks(entries)
}

// modelCall is a request for a model's reply.
type modelCall struct {
	api    string
	fields map[string]json.RawMessage
	// The conversation is the system's items at its start, and then all others.
	system, items []json.RawMessage
}

// parseCall returns nil for anything that is not such a request.
func parseCall(path string, body []byte) *modelCall {
	call := &modelCall{api: path}
	if !slices.Contains([]string{messagesAPI, responsesAPI, chatAPI}, path) || json.Unmarshal(body, &call.fields) != nil || call.fields == nil {
		return nil
	}
	if list := call.fields[call.listName()]; bytes.HasPrefix(list, []byte(`"`)) {
		call.items = []json.RawMessage{slices.Concat([]byte(`{"role":"user","content":`), list, []byte("}"))}
	} else if json.Unmarshal(list, &call.items) != nil {
		return nil
	}
	first := 0
	for first < len(call.items) && readMessage(call.items[first]).isSystem() {
		first++
	}
	call.system, call.items = call.items[:first:first], call.items[first:]
	return call
}

func (c *modelCall) listName() string {
	if c.api == responsesAPI {
		return "input"
	}
	return "messages"
}

func (c *modelCall) offersTools() bool {
	return len(c.fields["tools"]) > len("null") || slices.ContainsFunc(c.system, func(item json.RawMessage) bool { return readMessage(item).Type == "additional_tools" })
}

// latest is what the conversation has gained since the model last spoke: results and prompts.
func (c *modelCall) latest() (entries []Entry) {
	for _, item := range slices.Backward(c.items) {
		m := readMessage(item)
		if m.byModel() {
			break
		}
		own := m.entries()
		slices.Reverse(own)
		entries = append(entries, own...)
	}
	slices.Reverse(entries)
	return entries
}

func (c *modelCall) encode() (body []byte, err error) {
	if c.fields[c.listName()], err = json.Marshal(slices.Concat(c.system, c.items)); err != nil {
		return nil, err
	}
	return json.Marshal(c.fields)
}

// peekBody returns a request's body, and leaves it to be read again.
func peekBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	setBody(r, body)
	return body, err
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
}
