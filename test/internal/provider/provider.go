// Package provider is a scripted model provider on loopback. It speaks enough of Responses, Chat
// Completions and Messages for the real harnesses to work against it.
package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// What every reply is said to cost.
const (
	InputTokens  = 100
	CachedTokens = 40 // of InputTokens
	OutputTokens = 20
)

// Request is one call, in the same form for every API.
type Request struct {
	Path    string
	Key     string
	Header  http.Header
	Body    string
	Prompts []string // what the user said, oldest first; Codex adds some of its own
	Results []string // what the tools returned, oldest first
	Tools   []string // the names of those that are offered
	// Since counts the results after the latest prompt.
	Since int
}

// Heard reports whether any prompt holds the text.
func (r Request) Heard(text string) bool {
	return slices.ContainsFunc(r.Prompts, func(prompt string) bool { return strings.Contains(prompt, text) })
}

// Reply is what the model does next. Without a Command or a Tool its work is done.
type Reply struct {
	Text     string
	Command  string        // for the harness's shell tool
	Tool     string        // is called in place of the shell, with Command as its JSON arguments
	Status   int           // an error status, with Text as its message
	Lasting  time.Duration // spreads the words of Text over this long
	BreakOff bool          // hangs up after those words
	Input    int           // is reported in place of InputTokens
	Full     bool          // refuses a conversation that is past the model's context, as each API does
	CutOff   bool          // says that it ran out of tokens, in a stream
}

// A Script decides each reply. It may block; ctx ends when the caller hangs up.
type Script func(ctx context.Context, r Request) Reply

// Commands is a script that runs each command in a turn of its own, and then says that it is done.
func Commands(commands ...string) Script {
	return func(_ context.Context, r Request) Reply {
		if done := len(r.Results); done < len(commands) {
			return Reply{Command: commands[done]}
		}
		return Reply{Text: "The task is done."}
	}
}

// Provider is a running server.
type Provider struct {
	URL string

	server *httptest.Server
	script Script
	mu     sync.Mutex
	seen   []Request
}

// Start serves a script until Close.
func Start(script Script) *Provider {
	p := &Provider{script: script}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = p.server.URL
	return p
}

// Close hangs up on every caller.
func (p *Provider) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Requests lists the calls so far, oldest first.
func (p *Provider) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

// item is a message, or a part of one, in any of the APIs.
type item struct {
	Type, Role, Text string
	Content, Output  items
}

// tool is a tool, or a namespace of them, in any of the APIs.
type tool struct {
	Name     string
	Function struct{ Name string }
	Tools    []tool
}

func namesOf(prefix string, tools []tool) (names []string) {
	for _, t := range tools {
		names = append(append(names, prefix+t.Name+t.Function.Name), namesOf(t.Name+".", t.Tools)...)
	}
	return names
}

// items is a list, or a string that stands for one text.
type items []item

func (list *items) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]item)(list))
	}
	*list = items{{Type: "text"}}
	return json.Unmarshal(data, &(*list)[0].Text)
}

func (list items) text() (all string) {
	for _, part := range list {
		all += part.Text
	}
	return all
}

func (r *Request) read(conversation items) {
	for _, it := range conversation {
		switch {
		case it.Role == "tool", it.Type == "tool_result", strings.HasSuffix(it.Type, "_call_output"):
			r.Results, r.Since = append(r.Results, it.Content.text()+it.Output.text()), r.Since+1
		case it.Role == "user":
			r.read(it.Content)
		case it.Text != "":
			r.Prompts, r.Since = append(r.Prompts, it.Text), 0
		}
	}
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.Header.Get("Upgrade") == "websocket" {
		p.serveSocket(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var call struct {
		Input, Messages items
		Stream          bool
		Tools           []tool
		Type            string // of a WebSocket's message, whose answer is always a stream
		Options         struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	err := json.Unmarshal(body, &call)
	request := Request{Path: r.URL.Path, Header: r.Header, Body: string(body), Key: r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	request.read(append(call.Input, call.Messages...))
	request.Tools = namesOf("", call.Tools)
	p.mu.Lock()
	p.seen = append(p.seen, request)
	number := len(p.seen)
	p.mu.Unlock()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a := answer{w: w, Reply: p.script(r.Context(), request), number: number, stream: call.Stream || call.Type != "",
		code: slices.ContainsFunc(call.Input, func(it item) bool { return it.Type == "additional_tools" })}
	if a.shell = "bash"; slices.Contains(request.Tools, "Bash") {
		a.shell = "Bash"
	}
	a.Input = cmp.Or(a.Input, InputTokens)
	if a.Full && !strings.HasSuffix(r.URL.Path, "/responses") {
		a.Status, a.Text = http.StatusBadRequest, "prompt is too long: 200001 tokens > 200000 maximum"
	}
	w.Header().Set("Content-Type", "application/json")
	if a.stream && a.Status == 0 {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	switch {
	case a.Status != 0 && a.Full:
		w.WriteHeader(a.Status)
		a.whole(`{"error":{"code":"context_length_exceeded","message":%s}}`, quote(a.Text))
	case a.Status != 0:
		w.WriteHeader(a.Status)
		a.whole(`{"type":"error","error":{"type":"scripted_error","message":%s}}`, quote(a.Text))
	case strings.HasSuffix(r.URL.Path, "/responses"):
		a.responses()
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		a.chat(call.Options.Usage)
	case strings.HasSuffix(r.URL.Path, "/messages"):
		a.messages()
	default:
		http.NotFound(w, r)
	}
}
