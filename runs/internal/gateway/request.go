package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// The headers that cross, in lower case. One that ends in a dash is a prefix. Those that choose
// whom to bill, such as OpenAI-Organization, are not among them.
var (
	requestHeaders = []string{"accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta", "originator", "version",
		"session-id", "session_id", "thread-id", "x-client-request-id", "x-codex-", "x-openai-subagent", "x-openai-internal-codex-"}
	replyHeaders = []string{"content-type", "retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id",
		"x-ratelimit-", "anthropic-ratelimit-", "openai-model", "x-codex-", "x-reasoning-included"}
)

func crosses(name string, allowed []string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(allowed, func(a string) bool { return name == a || strings.HasSuffix(a, "-") && strings.HasPrefix(name, a) })
}

// request is a run's call, as it will be sent on.
type request struct {
	method      string
	path, query string // below the base URL
	header      http.Header
	body        []byte
	fields      map[string]json.RawMessage // of the body
	stream      bool
	upstream    *upstream // nil unless it came over a WebSocket
	// usageAdded means that the run did not ask for the last chunk of its stream, and may trip over it.
	usageAdded bool

	capped   int    // the length to which the budget holds the reply, if it does
	uncapped []byte // the body without a cap, if the run named no length
}

// free reports whether providers charge nothing for the call.
func (c *request) free() bool {
	return c.path == models || c.path == countInput || c.path == countMessages
}

// crossingQuery keeps what Anthropic's SDK adds to a call, and what pages through the list of models.
func crossingQuery(given url.Values, path string) string {
	kept := url.Values{}
	if given.Get("beta") == "true" {
		kept.Set("beta", "true")
	}
	for _, name := range []string{"limit", "after_id", "before_id", "client_version"} {
		if path == models && given.Has(name) {
			kept.Set(name, given.Get(name))
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "?" + kept.Encode()
}

func readRequest(w http.ResponseWriter, r *http.Request, path string) (*request, error) {
	call := &request{method: r.Method, path: path, query: crossingQuery(r.URL.Query(), path), header: http.Header{}}
	for name, values := range r.Header {
		if crosses(name, requestHeaders) {
			call.header[name] = values
		}
	}
	if r.Method == http.MethodGet {
		return call, nil
	}
	if r.Header.Get("Content-Encoding") != "" {
		return nil, fault.New(fault.Invalid, "the request is compressed").Hint("send plain JSON")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestSize))
	if errors.As(err, new(*http.MaxBytesError)) {
		// This is not final, and has Anthropic's name for it, so that a harness can compact its conversation.
		return nil, &refusal{http.StatusRequestEntityTooLarge, false,
			fault.New(fault.Invalid, "the request is past the limit of %d MiB (request_too_large)", maxRequestSize>>20).Hint("send less of the conversation")}
	}
	var fields map[string]json.RawMessage
	if err != nil || json.Unmarshal(body, &fields) != nil || fields == nil {
		return nil, fault.New(fault.Invalid, "the request's body is not a JSON object").Hint("send what the provider's API takes")
	}
	call.body, call.fields = body, fields
	call.header.Set("Content-Type", "application/json")
	if isOn(fields["background"]) {
		return nil, fault.New(fault.Invalid, "a background response reports no usage, so its tokens cannot be counted").Hint("leave out background")
	}
	if call.stream = isOn(fields["stream"]); call.stream && path == chat {
		return call, call.askForUsage()
	}
	return call, nil
}

// isOn errs towards true, as some servers take 1 or "true" for it.
func isOn(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "false"}, string(value))
}

// askForUsage is for Chat Completions, whose streams report it only on request.
func (c *request) askForUsage() (err error) {
	options := map[string]json.RawMessage{}
	if given := c.fields["stream_options"]; isOn(given) && json.Unmarshal(given, &options) != nil {
		return fault.New(fault.Invalid, "stream_options is not an object").Hint("leave it out")
	}
	c.usageAdded = string(options["include_usage"]) != "true"
	options["include_usage"] = json.RawMessage("true")
	if c.fields["stream_options"], err = json.Marshal(options); err == nil {
		c.body, err = json.Marshal(c.fields)
	}
	return err
}

func (c *request) send(ctx context.Context, p Provider, token string) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, c.method, p.URL+c.path+c.query, bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	out.Header = c.header.Clone()
	p.addOwnHeaders(out.Header)
	switch {
	case p.Kind == Anthropic && !strings.HasPrefix(token, anthropicAccessToken):
		out.Header.Set("X-Api-Key", token)
		return p.transport().RoundTrip(out)
	case p.Kind == Anthropic:
		addBetas(out.Header, "Anthropic-Beta", anthropicBearerBeta)
	case p.Kind == ChatGPT:
		out.Header.Set("Chatgpt-Account-Id", claimsOf(token).ChatGPT.Account)
	}
	out.Header.Set("Authorization", "Bearer "+token)
	if c.upstream != nil {
		return c.upstream.roundTrip(p.transport(), out, c.body)
	}
	return p.transport().RoundTrip(out)
}
