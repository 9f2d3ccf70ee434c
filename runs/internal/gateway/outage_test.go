package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestOnlyTroubleThatMayPassIsAnOutage(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, trouble string
		outage        bool
	}{
		{429, `{"error":{"message":"slow down"}}`, "answered 429: slow down", true},
		{503, "<html>", "answered 503", true},
		{529, `{"error":{"type":"overloaded_error"}}`, "answered 529", true},
		{429, `{"error":{"code":"insufficient_quota","message":"no credit"}}`, "no credit", false},
		{400, `{"error":{"code":"context_length_exceeded"}}`, "answered 400", false},
		{200, someWords, "broke off", true},
		{200, `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded ` + realKey + `"}}`, "during its reply: Overloaded " + hidden, true},
		{200, `data: {"error":{"code":502,"message":"upstream"}}`, "upstream", true},
		{200, `data: {"type":"response.failed","response":{"error":{"code":"server_error"}}}`, "server_error", true},
		{200, `data: {"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"not so"}}}`, "not so", false},
		{200, `data: {"type":"response.incomplete","response":{"error":null,"incomplete_details":{"reason":"content_filter"}}}`, "incomplete: content_filter", false},
		{200, `data: {"delta":{"stop_reason":"model_context_window_exceeded"}}`, "incomplete: model_context_window_exceeded", false},
	} {
		f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(c.status)
			flush(w, c.body)
		})
		f.post(responses, streamed)
		f.stop()
		outage := f.Outage()
		if (outage != nil) != c.outage || !strings.Contains(fmt.Sprint(f.Trouble()), c.trouble) || outage != nil && c.status != 200 && outage.RetryAfter != 7*time.Second {
			t.Errorf("%d %s: %q, %#v", c.status, c.body, f.Trouble(), outage)
		}
	}
}

func TestADroppedConnectionIsAnOutageButAWrongAddressIsNot(t *testing.T) {
	f := serve(t, OpenAI, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if f.expect(f.post(chat, "{}"), 502, "cannot be reached"); f.Outage() == nil {
		t.Errorf("dropped: %q", f.Trouble())
	}
	for calls := range 2 {
		f = serve(t, OpenAI, says(costs100), func(c *Config, p *Provider) {
			c.Spent.Calls, p.URL = calls, strings.Replace(p.URL, "http:", "https:", 1) // which the mock does not speak
		})
		if f.post(chat, "{}"); (f.Outage() != nil) != (calls > 0) {
			t.Errorf("after %d calls: %q, %v", calls, f.Trouble(), f.Outage())
		}
	}
}
