package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

const (
	maxUsageSize = 64 << 10
	maxNameSize  = 32 // enough to know any string that the meter looks for
)

// lastEvents are the types of event that end a stream. Chat Completions has its error as a key.
var lastEvents = []string{"response.completed", "response.incomplete", "response.failed", "message_stop", "error"}

// The reasons that the APIs give for a reply that ran out of tokens, and for one that they would not finish.
var (
	capReasons    = []string{"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
	filterReasons = []string{"content_filter", "refusal"}
)

// capturedKeys hold the objects that a meter decodes.
var capturedKeys = []string{"usage", "error", "incomplete_details"}

// usage has the fields of all three APIs. Anthropic's input_tokens leaves out what its cache
// fields count, and OpenAI's includes what its details do.
type usage struct {
	Input        uint32      `json:"input_tokens"`
	Output       uint32      `json:"output_tokens"`
	InputDetails cachedInput `json:"input_tokens_details"`

	Prompt        uint32      `json:"prompt_tokens"`
	Completion    uint32      `json:"completion_tokens"`
	PromptDetails cachedInput `json:"prompt_tokens_details"`
	Total         uint32      `json:"total_tokens"`

	CacheWritten uint32 `json:"cache_creation_input_tokens"`
	CacheRead    uint32 `json:"cache_read_input_tokens"`
	CacheLives   struct {
		Hour uint32 `json:"ephemeral_1h_input_tokens"` // the part of CacheWritten that is kept for so long
	} `json:"cache_creation"`
	// Iterations also has what Anthropic leaves out of the other fields: compacting a conversation, and asking an advisor.
	Iterations []usage `json:"iterations"`
}

type cachedInput struct {
	Cached  uint32 `json:"cached_tokens"`
	Written uint32 `json:"cache_write_tokens"`
}

func (u usage) tokens() Tokens {
	input := cmp.Or(int(u.Prompt), int(u.Input)+int(u.CacheWritten)+int(u.CacheRead))
	stated := Tokens{
		Input:  input,
		Cached: int(max(u.CacheRead, u.InputDetails.Cached, u.PromptDetails.Cached)),
		Output: max(int(u.Output), int(u.Completion), int(u.Total)-input), // some count reasoning only in the total
	}
	var summed Tokens
	for _, iteration := range u.Iterations {
		summed = summed.Plus(iteration.tokens())
	}
	if summed.Total() > stated.Total() {
		return summed
	}
	return stated
}

// Writing a token to a provider's cache costs this much more than reading it as plain input does.
const writeSurcharge, hourWriteSurcharge = 0.25, 1.0

// surcharge is what writing to the cache adds to a call's cost, in tokens of plain input.
func (u usage) surcharge() float64 {
	written := max(u.CacheWritten, u.InputDetails.Written, u.PromptDetails.Written)
	forAnHour := min(u.CacheLives.Hour, written)
	var summed float64
	for _, iteration := range u.Iterations {
		summed += iteration.surcharge()
	}
	return max(summed, float64(written-forAnHour)*writeSurcharge+float64(forAnHour)*hourWriteSurcharge)
}

// A meter finds the usage in a reply as it goes by, in constant memory. The reply is one JSON
// object or a stream of events with one each, whatever its Content-Type: ChatGPT sends none.
type meter struct {
	usage    usage // a later report replaces the fields that it has
	complete bool  // usage covers the output
	written  int   // bytes of the model's own text
	whole    bool  // the reply is no stream
	ended    bool  // the stream has said, in any API's way, that it is over
	cutOff   bool  // the model did not finish

	incomplete string         // why it did not, in the provider's word
	failure    *providerError // that the reply holds

	begun             bool
	last              byte
	depth             int
	inString, escaped bool
	text              []byte    // the start of the latest string
	names             [3]string // the latest key at depths 1 and 2
	prose             bool      // the latest key holds the model's text
	reason            bool      // or why it stopped
	captured          []byte    // of an object that has not ended
	capturedAt        int       // its depth, or zero
}

func (m *meter) feed(p []byte) {
	for _, b := range p {
		if !m.begun && b > ' ' {
			m.begun, m.whole = true, b == '{'
		}
		if m.capturedAt > 0 && len(m.captured) < maxUsageSize {
			m.captured = append(m.captured, b)
		}
		switch {
		case b == '\r':
			continue
		case b == '\n':
			m.inString, m.escaped = false, false
			if m.last == '\n' && !m.whole {
				m.depth, m.capturedAt = 0, 0
			}
		case m.inString:
			m.stringByte(b)
		case m.depth > 0 || b == '{':
			m.structureByte(b)
		case b == ']' && m.last == 'E': // data: [DONE]
			m.ended = true
		}
		m.last = b
	}
}

func (m *meter) stringByte(b byte) {
	if m.inString = m.escaped || b != '"'; !m.inString {
		m.ended = m.ended || m.depth == 1 && slices.Contains(lastEvents, string(m.text))
		switch {
		case m.reason && slices.Contains(capReasons, string(m.text)):
			m.cutOff, m.incomplete = true, string(m.text)
		case m.reason && slices.Contains(filterReasons, string(m.text)):
			m.incomplete = string(m.text)
		case m.depth == 1 && m.names[1] == "type" && string(m.text) == "response.incomplete":
			m.cutOff = true
		}
		return
	}
	m.escaped = !m.escaped && b == '\\'
	if len(m.text) < maxNameSize {
		m.text = append(m.text, b)
	}
	if m.prose {
		m.written++
	}
	m.ended = m.ended || m.reason
}

func (m *meter) structureByte(b byte) {
	switch b {
	case '"':
		m.inString, m.text = true, m.text[:0]
	case ',':
		m.prose, m.reason = false, false
	case ':':
		m.key()
	case '{', '[':
		nested := m.depth == 2 && (m.names[1] == "response" || m.names[1] == "message")
		if b == '{' && (nested || m.depth == 1) && slices.Contains(capturedKeys, m.names[m.depth]) {
			m.captured, m.capturedAt = append(m.captured[:0], b), m.depth+1
		}
		if m.depth, m.prose, m.reason = m.depth+1, false, false; m.depth < len(m.names) {
			m.names[m.depth] = ""
		}
	case '}', ']':
		if m.depth == m.capturedAt {
			m.capturedAt = 0
			m.decode(m.names[m.depth-1])
		}
		m.depth--
	}
}

// decode reads the object that was captured under a key. A field of the wrong type stays as it was.
func (m *meter) decode(key string) {
	switch key {
	case "usage":
		_ = json.Unmarshal(m.captured, &m.usage)
		// Anthropic's first event reports the input alone.
		m.complete = m.names[1] != "message" && m.usage.tokens().Total() > 0
	case "error":
		var failure providerError
		if _ = json.Unmarshal(m.captured, &failure); failure.Message+failure.Type+failure.code() != "" {
			m.failure = &failure
		}
	case "incomplete_details":
		var details struct{ Reason string }
		_ = json.Unmarshal(m.captured, &details)
		m.incomplete = details.Reason
	}
}

func (m *meter) key() {
	switch string(m.text) {
	case "delta", "text", "content", "thinking", "arguments", "partial_json":
		m.prose = true
	case "finish_reason", "stop_reason":
		m.reason = true
	}
	if m.depth < len(m.names) {
		m.names[m.depth] = string(m.text)
	}
}

// StopAtCutOff passes a reply on until it says that it was cut off. The rest is then read, so that the
// call has been counted, and stop is called in place of any further data.
// It calls refused on an error that comes before the model has written anything.
func StopAtCutOff(reply io.ReadCloser, stop func(error), refused func()) io.ReadCloser {
	return &cutOffReader{ReadCloser: reply, stop: stop, refused: refused}
}

var errCutOff = errors.New("the model's reply was cut off before its end, as at its limit of tokens")

type cutOffReader struct {
	io.ReadCloser
	meter   meter
	stop    func(error)
	refused func()
}

func (r *cutOffReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	failedBefore := r.meter.failure != nil
	r.meter.feed(p[:n])
	if !failedBefore && r.meter.failure != nil && r.meter.written == 0 {
		r.refused()
	}
	if !r.meter.cutOff {
		return n, err
	}
	_, _ = io.Copy(io.Discard, r.ReadCloser)
	r.stop(errCutOff)
	return 0, errCutOff
}

// cutShort reports whether a stream that stops here lacks its end.
func (m *meter) cutShort() bool { return !m.whole && !m.ended && !m.complete }

// reported is the cost of the call as far as the provider has told it.
func (m *meter) reported() Tokens {
	t := m.usage.tokens()
	t.Calls = 1
	return t
}

// final estimates what was not reported, so that no call is free.
func (m *meter) final(requestSize int) Tokens {
	t := m.reported()
	if !m.complete {
		t.Input = cmp.Or(t.Input, requestSize/bytesPerToken+1)
		t.Output = max(t.Output, m.written/bytesPerToken)
		t.Estimated = 1
	}
	return t
}
