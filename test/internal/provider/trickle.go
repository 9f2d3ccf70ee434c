package provider

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
)

// A Dialect is one of the APIs, and a shell command that streams a reply in it from a run's gateway.
type Dialect struct{ Name, Kind, Command string }

// Dialects lists all that the gateway streams.
func Dialects() []Dialect {
	const curl = `curl -sS -o /dev/null -d '{"stream":true}' `
	return []Dialect{
		{"responses", "openai", curl + `"$OPENAI_BASE_URL/responses"`},
		{"completions", "openai", curl + `"$OPENAI_BASE_URL/chat/completions"`},
		{"messages", "anthropic", curl + `"$ANTHROPIC_BASE_URL/v1/messages"`},
	}
}

var trickled = map[string]string{
	"responses":   `{"type":"response.output_text.delta","delta":%s}`,
	"completions": `{"choices":[{"index":0,"delta":{"content":%s}}]}`,
	"messages":    `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`,
}

// Trickle serves one endless reply, whose pieces the test writes as it pleases, until the test ends.
func Trickle(t testing.TB) (url string, pieces chan<- string) {
	next := make(chan string, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a hang-up
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case piece := <-next:
				answer{w: w}.send("data: " + fmt.Sprintf(trickled[path.Base(r.URL.Path)], quote(piece)))
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL, next
}
