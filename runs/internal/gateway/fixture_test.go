package gateway

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

const realKey = "sk-real/0123456789+abcdefghij"

// fixture is a gateway between a test and its mock provider, both on loopback.
type fixture struct {
	*Gateway
	t      testing.TB
	origin string
	stop   func()
}

func serve(t testing.TB, kind Kind, mock http.HandlerFunc, adjust ...func(*Config, *Provider)) *fixture {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then does the server notice a hang-up
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		mock(w, r)
	}))
	t.Cleanup(upstream.Close)
	provider := Provider{Name: "mock", Kind: kind, URL: upstream.URL + "/v1", Private: true, Credential: Key(realKey)}
	config := Config{Patience: time.Minute, Log: slog.New(slog.DiscardHandler), Provider: func(context.Context) (Provider, error) { return provider, nil }}
	for _, change := range adjust {
		change(&config, &provider)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Gateway: New(config), t: t, origin: "http://" + l.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() { f.Serve(l) })
	f.stop = func() { l.Close(); serving.Wait() }
	t.Cleanup(f.stop)
	return f
}

func budget(tokens int) func(*Config, *Provider) {
	return func(c *Config, _ *Provider) { c.Budget = tokens }
}

func says(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { flush(w, reply) }
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func (f *fixture) open(method, path, body string, headers ...string) *http.Response {
	request, _ := http.NewRequest(method, f.origin+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		f.t.Fatal(err)
	}
	return reply
}

type result struct {
	status int
	header http.Header
	body   string
	cut    bool
}

func (f *fixture) call(method, path, body string, headers ...string) result {
	reply := f.open(method, path, body, headers...)
	defer reply.Body.Close()
	got, err := io.ReadAll(reply.Body)
	return result{reply.StatusCode, reply.Header, string(got), err != nil}
}

func (f *fixture) post(path, body string, headers ...string) result {
	return f.call(http.MethodPost, "/v1"+path, body, headers...)
}

func (f *fixture) expect(r result, status int, phrase string) {
	f.t.Helper()
	if r.status != status || !strings.Contains(r.body, phrase) {
		f.t.Errorf("want %d with %q, got %d: %s", status, phrase, r.status, r.body)
	}
}
