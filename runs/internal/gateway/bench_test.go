package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// BenchmarkLongReply shows in B/op that memory does not grow with a reply, here one string of JSON.
func BenchmarkLongReply(b *testing.B) {
	block := []byte(strings.Repeat("some words here ", 4096))
	for _, size := range []int{1 << 20, 64 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			f := serve(b, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
				flush(w, `{"text":"`)
				for range size / len(block) {
					_, _ = w.Write(block)
				}
				flush(w, `",`+costs100[1:])
			})
			b.ReportAllocs()
			b.SetBytes(int64(size))
			for b.Loop() {
				reply := f.open("POST", "/v1/responses", "{}")
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
			}
			if f.Spent().Total() != 100*b.N {
				b.Fatalf("counted %+v", f.Spent())
			}
		})
	}
}

// BenchmarkGateway times a reply that streams 200 events over one second, in turn from the mock
// itself and through a gateway. The request is as large as a conversation of 25,000 tokens.
func BenchmarkGateway(b *testing.B) {
	const events = 200
	body := fmt.Sprintf(`{"stream":true,"messages":[{"role":"user","content":%q}]}`, strings.Repeat("word ", 20_000))
	for _, api := range []struct {
		kind             Kind
		path, word, last string
	}{
		{OpenAI, responses, `{"type":"response.output_text.delta","delta":"word "}`, `{"type":"response.completed","response":{"usage":{"output_tokens":200}}}`},
		{OpenAI, chat, `{"choices":[{"delta":{"content":"word "}}]}`, `{"choices":[],"usage":{"completion_tokens":200}}`},
		{Anthropic, messages, `{"type":"content_block_delta","delta":{"text":"word "}}`, `{"type":"message_delta","usage":{"output_tokens":200}}`},
	} {
		b.Run(api.path[1:], func(b *testing.B) {
			var mock string
			f := serve(b, api.kind, func(w http.ResponseWriter, _ *http.Request) {
				began := time.Now()
				for n := range events {
					time.Sleep(time.Until(began.Add(time.Duration(n+1) * time.Second / events)))
					flush(w, "data: "+api.word+"\n\n")
				}
				flush(w, "data: "+api.last+"\n\n")
			}, budget(1<<40), func(_ *Config, p *Provider) { mock = p.URL })
			var direct, through time.Duration
			for b.Loop() {
				direct += timeReply(b, mock+api.path, body)
				through += timeReply(b, f.origin+"/v1"+api.path, body)
			}
			if spent := f.Spent(); spent.Output != b.N*events {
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
