package bench

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/test/internal/provider"
)

// BenchmarkGateway times a reply that streams 200 events over one second, in turn from the mock
// itself and through a gateway. The request is as large as a conversation of 25,000 tokens.
func BenchmarkGateway(b *testing.B) {
	mock := provider.Start(func(context.Context, provider.Request) provider.Reply {
		return provider.Reply{Text: strings.Repeat("word ", 200), Lasting: time.Second}
	})
	defer mock.Close()
	body := fmt.Sprintf(`{"stream":true,"messages":[{"role":"user","content":%q}]}`, strings.Repeat("word ", 20_000))
	for _, api := range []struct {
		name, path string
		kind       gateway.Kind
	}{{"responses", "/v1/responses", gateway.OpenAI}, {"chat", "/v1/chat/completions", gateway.OpenAI}, {"messages", "/v1/messages", gateway.Anthropic}} {
		b.Run(api.name, func(b *testing.B) {
			g := gateway.New(gateway.Config{Budget: 1 << 40, Patience: time.Minute, Log: slog.Default(), Provider: func(context.Context) (gateway.Provider, error) {
				return gateway.Provider{Name: "mock", Kind: api.kind, URL: mock.URL + "/v1", Private: true, Credential: gateway.Key("key-of-the-benchmark")}, nil
			}})
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				b.Fatal(err)
			}
			defer l.Close()
			go g.Serve(l)
			var direct, through time.Duration
			for b.Loop() {
				direct += timeReply(b, mock.URL+api.path, body)
				through += timeReply(b, "http://"+l.Addr().String()+api.path, body)
			}
			if spent := g.Spent(); spent.Output != b.N*provider.OutputTokens {
				b.Fatalf("counted %+v", spent)
			}
			b.ReportMetric(float64(through)/float64(direct), "x-direct")
		})
	}
}

func timeReply(b *testing.B, url, body string) time.Duration {
	began := time.Now()
	reply, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode != http.StatusOK {
		b.Fatal(reply.Status, err)
	}
	return time.Since(began)
}
