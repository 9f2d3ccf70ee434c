package harness

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
)

// maxUnanswered calls in a row end a pass. Some agents would try for ever, and the forge waits better, with no process.
const maxUnanswered = 2

func cannotResume(why string) *fault.Error {
	return fault.New(fault.Conflict, "it cannot resume: %s", why).Hint("the recorded turns are kept; start a new run, without --continue")
}

// callSession is the session of an agent that keeps its own where only it knows. Each call to the model has the whole
// conversation, so that is what is recorded. To resume, the agent starts afresh with a marker in its first prompt, and
// the recorded items go in ahead of that in each call, until the agent compacts the prompt away.
type callSession struct {
	mu      sync.Mutex
	header  callHeader
	earlier []json.RawMessage // from before this pass
	marker  string
	resumed bool

	last       *modelCall // of the main conversation
	reply      *modelReply
	unanswered int
	prompts    []Entry // that no call has had yet
	entries    []Entry // since the latest turn
}

// callHeader is the first line of such a session. Each other line is an item of the conversation, as the API has it.
type callHeader struct {
	Version int    `json:"version"`
	API     string `json:"api"` // empty if the agent has made no call
	Tools   bool   `json:"tools,omitempty"`
	Partial bool   `json:"partial,omitempty"` // the provider keeps the rest of the conversation
}

const callSessionVersion = 1

func newCallSession(conversation []byte) (*callSession, error) {
	s := &callSession{header: callHeader{Version: callSessionVersion}}
	if len(conversation) == 0 {
		return s, nil
	}
	first, rest, _ := bytes.Cut(conversation, []byte("\n"))
	switch err := json.Unmarshal(first, &s.header); {
	case err != nil || s.header.Version != callSessionVersion:
		return nil, cannotResume("the conversation is damaged, or a newer Bailey recorded it")
	case s.header.API == "":
		return nil, cannotResume("it has not called its model through the gateway, so its conversation is not on record")
	case s.header.Partial:
		return nil, cannotResume("it leaves its conversation with the provider, by previous_response_id")
	}
	for line := range bytes.Lines(rest) {
		s.earlier = append(s.earlier, bytes.TrimSpace(line))
	}
	s.marker = "[The conversation so far: " + rand.Text() + "]"
	return s, nil
}

// prompt notes a text for the transcript, and returns it as the agent is to get it.
func (s *callSession) prompt(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prompts = append(s.prompts, Entry{Kind: User, Text: text}); s.last == nil {
		return s.marker + text
	}
	return text
}

// abandon says that the latest call is given up on purpose, and so has not failed.
func (s *callSession) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unanswered--
}

// checkAnswered is for an agent that says it is done. Some say so after an error, too.
func (s *callSession) checkAnswered() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reply == nil {
		return nil
	}
	if _, answered := s.reply.entries(); !answered {
		return errors.New("its last call to the model failed")
	}
	return nil
}

// check refuses to go on from a prompt that the agent has worked on without what came before.
func (s *callSession) check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.marker != "" && !s.resumed {
		return cannotResume("it did not send its prompt to the model through the gateway")
	}
	return nil
}

func (s *callSession) follow(r *http.Request) (io.Writer, error) {
	body, err := peekBody(r)
	call := parseCall(r.URL.Path, body)
	if err != nil || call == nil {
		return nil, nil // the gateway refuses it, or it asks for no reply
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var said []Entry
	answered := false
	if s.reply != nil {
		said, answered = s.reply.entries()
	}
	results := resultsOf(said, call.latest())
	if len(results) == 0 && s.isBeside(call, said) {
		if s.resumed { // a request for a summary may have the conversation as text
			setBody(r, bytes.ReplaceAll(body, []byte(s.marker), s.earlierAsText()))
		}
		return nil, nil
	}
	if err := s.resume(r, call); err != nil {
		return nil, err
	}
	switch {
	case s.reply == nil, call.offersTools() && !s.header.Tools: // what came first was beside the conversation after all
	case answered:
		s.entries, s.unanswered = slices.Concat(s.entries, said, results), 0
	case s.unanswered+1 >= maxUnanswered:
		return nil, errors.New("its calls to the model keep failing")
	default:
		s.unanswered++
	}
	s.header.API, s.header.Tools = call.api, s.header.Tools || call.offersTools()
	s.header.Partial = len(call.fields["previous_response_id"]) > len("null")
	s.last, s.reply, s.entries, s.prompts = call, new(modelReply), append(s.entries, s.prompts...), nil
	return s.reply, nil
}

// isBeside judges a call that has no result for the latest reply. A title or a summary needs no tools. A sub-agent
// works while a tool's call is open, with instructions or tools of its own.
func (s *callSession) isBeside(call *modelCall, said []Entry) bool {
	if call.offersTools() != s.header.Tools {
		return s.header.Tools
	}
	same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	return len(only(Call, said)) > 0 && (!slices.EqualFunc(call.system, s.last.system, same) ||
		slices.ContainsFunc([]string{"tools", "system", "instructions"}, func(name string) bool { return !same(call.fields[name], s.last.fields[name]) }))
}

// resume puts the earlier conversation in the marker's place.
func (s *callSession) resume(r *http.Request, call *modelCall) error {
	at := slices.IndexFunc(call.items, func(item json.RawMessage) bool { return bytes.Contains(item, []byte(s.marker)) })
	switch {
	case s.marker == "", at < 0 && s.resumed:
		return nil
	case at < 0:
		return cannotResume("its call to the model lacks its prompt")
	case call.api != s.header.API:
		return cannotResume(fmt.Sprintf("the conversation was recorded in the API %s, and the agent now calls %s", s.header.API, call.api)).
			Hint("use a model of the same kind as before")
	}
	call.items[at] = bytes.ReplaceAll(call.items[at], []byte(s.marker), nil)
	if !slices.ContainsFunc(call.items[:at], func(item json.RawMessage) bool { return readMessage(item).byModel() }) { // which would be a summary of it
		call.items = slices.Insert(call.items, at, s.earlier...)
	}
	body, err := call.encode()
	if err != nil {
		return err
	}
	setBody(r, body)
	s.resumed = true
	return nil
}

// earlierAsText is fit to stand within a string of JSON.
func (s *callSession) earlierAsText() []byte {
	const longestResult = 2000 // a summary is asked for when the context is nearly full
	var text strings.Builder
	for _, item := range s.earlier {
		for _, e := range readMessage(item).entries() {
			if e.Kind == Result {
				e.Text = fmt.Sprintf("%.*s", longestResult, e.Text)
			}
			fmt.Fprintf(&text, "[%s] %s\n\n", strings.TrimSpace(string(e.Kind)+" "+e.Tool), e.Text)
		}
	}
	quoted, _ := json.Marshal(text.String())
	return quoted[1 : len(quoted)-1]
}

// closingWords stands in for the reply of an agent that has made no call through the gateway.
func (s *callSession) closingWords(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.prompts = append(s.prompts, Entry{Kind: Assistant, Text: strings.TrimSpace(text)})
	}
}

func (s *callSession) turn(_ []byte, final bool) (conversation []byte, entries []Entry, over bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !final && !slices.ContainsFunc(s.entries, func(e Entry) bool { return e.Kind != User }) {
		return nil, nil, false
	}
	var items []json.RawMessage
	if s.last != nil {
		items = slices.Clip(s.last.items)
	}
	if final && s.reply != nil { // no call has this reply yet, and each API takes its words in this form
		said, _ := s.reply.entries()
		for _, e := range only(Assistant, said) {
			text, _ := json.Marshal(e.Text)
			items = append(items, fmt.Appendf(nil, `{"role":"assistant","content":%s}`, text))
		}
		s.entries, s.reply, s.unanswered = append(s.entries, said...), nil, 0
	}
	if final {
		s.entries, s.prompts = append(s.entries, s.prompts...), nil
	}
	conversation, _ = json.Marshal(s.header)
	conversation = append(conversation, '\n')
	for _, item := range items {
		conversation = append(append(conversation, withoutCacheMarks(item)...), '\n')
	}
	entries, s.entries = withoutBlanks(s.entries), nil
	return conversation, entries, true
}

// withoutCacheMarks returns an item as one line. Agents move those marks with each call, and Anthropic allows only four.
func withoutCacheMarks(item json.RawMessage) []byte {
	const mark = "cache_control"
	var fields map[string]json.RawMessage
	var parts []map[string]json.RawMessage
	if json.Unmarshal(item, &fields) != nil {
		return []byte("null")
	}
	delete(fields, mark)
	if json.Unmarshal(fields["content"], &parts) == nil {
		for _, p := range parts {
			delete(p, mark)
		}
		fields["content"], _ = json.Marshal(parts)
	}
	line, _ := json.Marshal(fields)
	return line
}
