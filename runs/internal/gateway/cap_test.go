package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAReplyIsCappedAtWhatIsLeftOfTheBudget(t *testing.T) {
	for _, c := range []struct {
		kind             Kind
		budget           int
		path, sent, want string
	}{
		{OpenAI, 500, responses, `{}`, `{"max_output_tokens":500}`},
		{OpenAI, 5, responses, `{"max_output_tokens":null}`, `{"max_output_tokens":16}`},
		{OpenAI, 500, responses, `{ "max_output_tokens":400}`, `{ "max_output_tokens":400}`},
		{OpenAI, 500, chat, `{"n":2}`, `{"max_completion_tokens":250,"n":2}`},
		{OpenAI, 500, chat, `{"max_tokens":9e3}`, `{"max_tokens":500}`},
		{OpenAI, 500, chat, `{"max_completion_tokens":9,"max_tokens":9000}`, `{"max_completion_tokens":9,"max_tokens":500}`},
		{OpenAI, 1 << 20, chat, `{ }`, `{ }`},
		{OpenAI, 0, chat, `{ }`, `{ }`},
		{ChatGPT, 500, responses, `{}`, `{}`},
		{Anthropic, 3000, messages, `{"max_tokens":9000,"thinking":{"budget_tokens":2000}}`, `{"max_tokens":3000,"thinking":{"budget_tokens":2000}}`},
		{Anthropic, 500, messages, `{"max_tokens":9000,"thinking":{"budget_tokens":2000}}`, `{"max_tokens":1025,"thinking":{"budget_tokens":1024}}`},
	} {
		f := serve(t, c.kind, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }, budget(c.budget))
		if got := f.post(c.path, c.sent).body; got != c.want {
			t.Errorf("with %d tokens left, %s went to %s as %s", c.budget, c.sent, c.kind, got)
		}
	}
}

func TestOnlyACapThatTheRunDidNotNameIsTakenBack(t *testing.T) {
	f := serve(t, OpenAI, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "max_") {
			http.Error(w, "too large for this model", http.StatusBadRequest)
			return
		}
		flush(w, costs100)
	}, budget(50_000))
	f.expect(f.post(chat, `{}`), 200, "usage")
	f.expect(f.post(chat, `{"max_tokens":60000}`), 400, "too large")
}

func TestAReplyThatStopsAtItsCapIsPutDownToTheBudget(t *testing.T) {
	const reply = `{"usage":{"input_tokens":7,"output_tokens":50}}`
	f := serve(t, OpenAI, says(reply), budget(50))
	if got := f.post(responses, `{}`); got.body != reply || got.cut || !strings.Contains(fmt.Sprint(f.Trouble()), "spent its budget: 57 of 50") {
		t.Errorf("the run got %+v, and its trouble is %q", got, f.Trouble())
	}
	f = serve(t, OpenAI, says(`data: {"type":"response.incomplete"}`+"\n\n"), budget(50), func(c *Config, _ *Provider) { c.Run = "abc" })
	if f.post(responses, streamed); !strings.Contains(fmt.Sprint(f.Trouble()), "budget of 50\nhint: go on from its recorded steps with `run retry REPO abc --budget") {
		t.Errorf("short of its cap, the trouble is %q", f.Trouble())
	}
}

func TestAReaderIsStoppedBeforeItLearnsThatAReplyWasCutOff(t *testing.T) {
	for last, want := range map[string]bool{
		`{"choices":[{"delta":{},"finish_reason":"length"}]}`:                       true,
		`{"delta":{"stop_reason": "max_tokens"}}`:                                   true,
		`{"delta":{"stop_reason":"model_context_window_exceeded"}}`:                 true,
		`{"type":"response.incomplete"}`:                                            true,
		`{"choices":[{"delta":{"content":"length"},"finish_reason":"tool_calls"}]}`: false,
		`{"delta":{"text":"\"stop_reason\":\"max_tokens\""}}`:                       false,
		`{"type":"response.output_text.delta","delta":"response.incomplete"}`:       false,
	} {
		stream := someWords + "data: " + last + "\n\ndata: " + costs100 + "\n\n"
		rest, stopped := strings.NewReader(stream), false
		got, err := io.ReadAll(StopAtCutOff(io.NopCloser(iotest.OneByteReader(rest)), func(error) { stopped = true }, func() {}))
		if stopped != want || (err != nil) != want || strings.Contains(string(got), last) == want || rest.Len() > 0 {
			t.Errorf("%s: stopped is %v after %q, %v, with %d bytes unread", last, stopped, got, err, rest.Len())
		}
	}
}
