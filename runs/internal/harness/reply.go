package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"sync"
)

const (
	maxReplyLine   = 8 << 20 // of a stream, or all of a reply that is no stream
	maxReplyText   = 4 << 20
	maxReplyBlocks = 1000
)

// A modelReply reads a reply in any of the APIs as it goes by, whether it is a stream or one object.
type modelReply struct {
	mu     sync.Mutex
	line   []byte
	whole  bool    // it is no stream
	items  []Entry // that came complete
	pieces []*growing
	size   int
	ended  bool
}

// growing is an entry that comes in pieces.
type growing struct {
	Entry
	index int
	text  []byte
}

// replyEvent is an event of any API's stream, or a reply that is no stream.
type replyEvent struct {
	Type    string
	Index   int
	Content blocks            // of a whole Messages reply
	Output  []json.RawMessage // of a whole Responses reply
	Item    json.RawMessage
	Block   block `json:"content_block"`
	Delta   struct {
		Text, Thinking string
		JSON           string `json:"partial_json"`
	}
	Choices []struct {
		Index          int
		Delta, Message message
		FinishReason   string `json:"finish_reason"`
	}
}

func (r *modelReply) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for part := range bytes.Lines(p) {
		r.whole = r.whole || len(r.line) == 0 && part[0] == '{'
		if len(r.line) < maxReplyLine {
			r.line = append(r.line, part...)
		}
		if r.whole || part[len(part)-1] != '\n' {
			continue
		}
		if data, isData := bytes.CutPrefix(r.line, []byte("data:")); isData {
			r.take(data)
		}
		r.line = r.line[:0]
	}
	return len(p), nil
}

func (r *modelReply) take(data []byte) {
	var e replyEvent
	_ = json.Unmarshal(data, &e) // the APIs use some names for different things
	r.ended = r.ended || string(bytes.TrimSpace(data)) == "[DONE]"
	switch e.Type {
	case "message_stop", "response.completed", "response.incomplete":
		r.ended = true
	case "response.output_item.done":
		r.add(readMessage(e.Item))
	case "content_block_start":
		if kind, known := map[string]EntryKind{"text": Assistant, "thinking": Thinking, "tool_use": Call}[e.Block.Type]; known {
			r.grow(Entry{Kind: kind, ID: e.Block.ID, Tool: e.Block.Name, Text: e.Block.Text + e.Block.Thinking}, e.Index)
		}
	case "content_block_delta":
		if last := len(r.pieces) - 1; last >= 0 && r.pieces[last].index == e.Index {
			r.grow(Entry{Kind: r.pieces[last].Kind, Text: e.Delta.Text + e.Delta.Thinking + e.Delta.JSON}, e.Index)
		}
	}
	if r.whole {
		r.add(message{Role: "assistant", Content: e.Content})
		for _, item := range e.Output {
			r.add(readMessage(item))
		}
		r.ended = e.Content != nil || e.Output != nil || e.Choices != nil
	}
	if len(e.Choices) == 0 || e.Choices[0].Index != 0 {
		return
	}
	choice := e.Choices[0]
	choice.Message.Role, r.ended = "assistant", r.ended || choice.FinishReason != ""
	r.add(choice.Message)
	r.grow(Entry{Kind: Thinking, Text: choice.Delta.Reasoning}, 0)
	for _, b := range choice.Delta.Content {
		r.grow(Entry{Kind: Assistant, Text: b.Text}, 0)
	}
	for _, call := range choice.Delta.ToolCalls {
		r.grow(Entry{Kind: Call, ID: call.ID, Tool: call.Function.Name, Text: call.Function.Arguments}, call.Index)
	}
}

func (r *modelReply) add(m message) {
	for _, e := range m.entries() {
		if r.size += len(e.Text) + len(e.ID) + len(e.Tool); r.size <= maxReplyText && len(r.items) < maxReplyBlocks {
			r.items = append(r.items, e)
		}
	}
}

// grow adds a piece to the latest entry of its kind and index. Some servers give all calls one index, so a new ID starts another.
func (r *modelReply) grow(piece Entry, index int) {
	if r.size += len(piece.Text) + len(piece.ID) + len(piece.Tool); r.size > maxReplyText {
		return
	}
	for i := len(r.pieces) - 1; i >= 0; i-- {
		if g := r.pieces[i]; g.Kind == piece.Kind && g.index == index && cmp.Or(piece.ID, g.ID) == g.ID {
			g.text = append(g.text, piece.Text...)
			return
		}
	}
	if len(r.pieces) < maxReplyBlocks {
		r.pieces = append(r.pieces, &growing{piece, index, []byte(piece.Text)})
	}
}

// entries returns what the model has said so far, and whether that is all.
func (r *modelReply) entries() (entries []Entry, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.whole && json.Valid(r.line) {
		r.take(r.line)
		r.line = nil
	}
	entries = append(entries, r.items...)
	for _, g := range r.pieces {
		e := g.Entry
		if e.Text = string(bytes.TrimSpace(g.text)); e.Kind == Call {
			e.Text = callText(g.text)
		}
		entries = append(entries, e)
	}
	return withoutBlanks(entries), r.ended
}
