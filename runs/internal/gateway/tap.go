package gateway

import (
	"bytes"
	"encoding/json"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/scrub"
)

const (
	maxDraft     = 16 << 10 // a transcript keeps no more of a message
	maxEventLine = 64 << 10 // a longer line repeats a whole reply, and has no new words
)

// Draft is what a model has written so far in one reply. It lacks the provider's key, but may hold any other secret.
type Draft struct {
	Began time.Time // of its first word; zero if the model has written nothing
	Text  string
}

// drafts keeps the latest reply that has words, for those who watch the run.
type drafts struct {
	mu       sync.Mutex
	writer   *tap
	began    time.Time
	text     []byte
	hasTools bool          // some call has offered tools, so one without is on the side, as for a title
	changed  chan struct{} // nil while nobody waits
}

// Draft returns the latest reply, and a channel that is closed when that grows or another begins.
func (g *Gateway) Draft() (Draft, <-chan struct{}) {
	d := &g.drafts
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return Draft{d.began, string(d.text)}, d.changed
}

// A tap reads the model's words from a stream of any of the APIs, as that goes by.
type tap struct {
	drafts   *drafts
	hasTools bool
	line     []byte
	words    *scrub.Writer // the relay's own cannot see a key that is spread over several events
	begun    bool
}

func (d *drafts) tap(call *request) *tap {
	// Codex offers its newer models their tools as a part of the input.
	t := &tap{drafts: d, hasTools: len(call.fields["tools"]) > len("null") || bytes.Contains(call.fields["input"], []byte(`"additional_tools"`))}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hasTools = d.hasTools || t.hasTools
	return t
}

// streamEvent has the fields that carry words, or end a passage of them, in all three APIs.
type streamEvent struct {
	Type    string
	Delta   json.RawMessage
	Choices []struct {
		Index int
		Delta struct {
			Content   string
			ToolCalls []struct{} `json:"tool_calls"`
		}
		FinishReason string `json:"finish_reason"`
	}
}

// words ends each passage with an empty line, which shows that its last word is whole.
func (e streamEvent) words() (text string) {
	const end = "\n\n"
	switch e.Type {
	case "response.output_text.delta":
		_ = json.Unmarshal(e.Delta, &text)
	case "content_block_delta":
		var delta struct{ Text string }
		_ = json.Unmarshal(e.Delta, &delta)
		return delta.Text
	case "response.output_item.done", "content_block_stop":
		return end
	}
	if len(e.Choices) > 0 && e.Choices[0].Index == 0 {
		choice := e.Choices[0]
		if text = choice.Delta.Content; choice.FinishReason != "" || len(choice.Delta.ToolCalls) > 0 {
			text += end
		}
	}
	return text
}

func (t *tap) feed(p []byte, key string) {
	if t.words == nil {
		t.words = newScrubber(t, key)
	}
	for part := range bytes.Lines(p) {
		if len(t.line) < maxEventLine {
			t.line = append(t.line, part...)
		}
		if part[len(part)-1] != '\n' {
			continue
		}
		var event streamEvent
		if data, isData := bytes.CutPrefix(t.line, []byte("data:")); isData && json.Unmarshal(data, &event) == nil {
			_, _ = t.words.Write([]byte(event.words())) // a tap does not fail
		}
		t.line = t.line[:0]
	}
}

// Write adds to the draft, unless a later reply has taken its place.
func (t *tap) Write(p []byte) (int, error) {
	d := t.drafts
	d.mu.Lock()
	defer d.mu.Unlock()
	blank := len(bytes.TrimSpace(p)) == 0
	if !t.begun && !blank && (t.hasTools || !d.hasTools) {
		t.begun, d.writer, d.began, d.text = true, t, time.Now(), d.text[:0]
	}
	if d.writer != t || len(p) == 0 || len(d.text) == maxDraft || blank && bytes.HasSuffix(d.text, []byte("\n\n")) && bytes.HasSuffix(p, []byte("\n")) {
		return len(p), nil
	}
	d.text = append(d.text, p[:min(len(p), maxDraft-len(d.text))]...)
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
	return len(p), nil
}
