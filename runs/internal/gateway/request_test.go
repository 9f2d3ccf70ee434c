package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func echoRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	flush(w, fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body))
}

func TestCountingAndListingAreFreeButCompactingIsNot(t *testing.T) {
	for kind, count := range map[Kind]string{OpenAI: countInput, Anthropic: countMessages} {
		f := serve(t, kind, echoRequest, budget(100))
		f.expect(f.post(count, `{"model":"m"}`), 200, "POST /v1"+count+` {"model":"m"}`)
		f.expect(f.call("GET", "/v1/models?limit=5&other=1", "unsent"), 200, "GET /v1/models?limit=5 ")
		f.expect(f.call("DELETE", "/v1/models", ""), 404, "carries only")
		if f.stop(); f.Spent() != (Tokens{}) {
			t.Errorf("%s: spent %+v", kind, f.Spent())
		}
	}
	f := serve(t, OpenAI, says(costs100), budget(100))
	f.expect(f.post(compact, "{}"), 200, costs100)
	f.expect(f.post(compact, "{}"), 402, "100 of 100")
}

func TestAModelsOwnHeadersGoWithEachCall(t *testing.T) {
	own, err := ParseHeaders([]string{"anthropic-workspace-id: w1", "anthropic-version:own", "anthropic-beta: b2"})
	if err != nil {
		t.Fatal(err)
	}
	f := serve(t, Anthropic, func(w http.ResponseWriter, r *http.Request) {
		flush(w, fmt.Sprint(r.Header["Anthropic-Workspace-Id"], r.Header["Anthropic-Version"], r.Header["Anthropic-Beta"]))
	}, func(_ *Config, p *Provider) { p.Header = own })
	f.expect(f.post(messages, "{}", "Anthropic-Workspace-Id", "w2", "Anthropic-Version", "runs", "Anthropic-Beta", "b1"), 200, "[w1] [own] [b1,b2]")
	for _, line := range []string{"", "a", "a:", "a b: c", "a: b\nc: d", "a: b\n", "Host: other", "accept-encoding: br", "X-Api-Key: k", "a: " + strings.Repeat("b", maxOwnHeaderSize)} {
		if _, err := ParseHeaders([]string{line}); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestAModelsOutputSizeCapsEachReply(t *testing.T) {
	for _, c := range []struct {
		budget     int
		body, want string
	}{
		{0, "{}", `{"max_output_tokens":500}`},
		{0, `{"max_output_tokens":900}`, `{"max_output_tokens":500}`},
		{0, `{"max_output_tokens":100}`, `{"max_output_tokens":100}`},
		{9000, "{}", `{"max_output_tokens":500}`},
		{200, "{}", `{"max_output_tokens":200}`},
	} {
		f := serve(t, OpenAI, echoRequest, budget(c.budget), func(_ *Config, p *Provider) { p.MaxOutput = 500 })
		f.expect(f.post(responses, c.body), 200, c.want)
	}
	f := serve(t, OpenAI, says(`{"incomplete_details":{"reason":"max_output_tokens"},"usage":{"output_tokens":500}}`),
		budget(9000), func(_ *Config, p *Provider) { p.MaxOutput = 500 })
	f.post(responses, "{}")
	if f.stop(); fmt.Sprint(f.Trouble()) != "the provider of mock left its reply incomplete: max_output_tokens" {
		t.Errorf("the budget is not to blame: %q", f.Trouble())
	}
}

func TestACommandsAccessTokenGoesToAnthropicAsABearer(t *testing.T) {
	for token, want := range map[string]string{"sk-ant-oat01-made-up": "Bearer " + hidden + "|.oauth-2025-04-20", "sk-ant-api03-made-up": "|" + hidden + "."} {
		f := serve(t, Anthropic, func(w http.ResponseWriter, r *http.Request) {
			flush(w, r.Header.Get("Authorization")+"|"+r.Header.Get("X-Api-Key")+"."+r.Header.Get("Anthropic-Beta"))
		}, func(_ *Config, p *Provider) { p.Credential = &Command{Line: "echo " + token, Kind: Anthropic} })
		if got := f.post(messages, "{}").body; got != want {
			t.Errorf("%s: %s", token, got)
		}
	}
}
