package gateway

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	streamed  = `{"stream":true}`
	costs100  = `{"usage":{"input_tokens":90,"output_tokens":10}}`
	someWords = "data: {\"delta\":\"some words of a reply\"}\n\n"
)

func TestTheProviderGetsTheKeyAndFewOfTheRunsHeaders(t *testing.T) {
	login := jwt(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account-1"}}`)
	for _, c := range []struct {
		kind            Kind
		path, key, want string
	}{
		{OpenAI, responses, realKey, "/v1/responses?beta=true|Bearer " + realKey + "||||2023-06-01"},
		{Anthropic, messages, realKey, "/v1/messages?beta=true||" + realKey + "|||2023-06-01"},
		{ChatGPT, responses, login, "/v1/responses?beta=true|Bearer " + login + "||account-1||2023-06-01"},
	} {
		seen := make(chan string, 1)
		f := serve(t, c.kind, func(_ http.ResponseWriter, r *http.Request) {
			got := r.RequestURI
			for _, name := range []string{"Authorization", "X-Api-Key", "Chatgpt-Account-Id", "Openai-Organization", "Anthropic-Version"} {
				got += "|" + r.Header.Get(name)
			}
			seen <- got
		}, func(_ *Config, p *Provider) { p.Credential = Key(c.key) })
		f.post(c.path+"?beta=true&other=1", "{}", "Authorization", "Bearer mine", "X-Api-Key", "mine", "Chatgpt-Account-Id", "mine",
			"OpenAI-Organization", "another", "Anthropic-Version", "2023-06-01")
		if got := <-seen; got != c.want {
			t.Errorf("%s: got %s, want %s", c.kind, got, c.want)
		}
	}
}

func TestWhatIsNotCarried(t *testing.T) {
	f := serve(t, OpenAI, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the provider got %s", r.RequestURI) })
	for _, path := range []string{"/v1/models", "/v1/messages", "/responses", "/v1/responses/", "/v1/responses/../files", "/v1/%72esponses", "/v1/responses/resp_1"} {
		f.expect(f.call("POST", path, "{}"), 404, "carries only POST /v1/responses, POST /v1/chat/completions")
	}
	f.expect(f.call("GET", "/v1/responses", ""), 404, "carries only")
	for body, want := range map[string]string{
		"": "not a JSON object", "null": "not a JSON object", "{}{}": "not a JSON object",
		`{"background":true}`: "cannot be counted", `{"stream":true,"stream_options":7}`: "not an object",
	} {
		f.expect(f.post(chat, body), 400, want)
	}
	f.expect(f.post(chat, strings.Repeat(" ", maxRequestSize+1)), 413, "limit of 32 MiB")
	f.expect(f.post(chat, "{}", "Content-Encoding", "zstd"), 400, "compressed")
}

func TestOnlyAPrivateProviderMayBeOnLoopback(t *testing.T) {
	f := serve(t, OpenAI, func(http.ResponseWriter, *http.Request) { t.Error("the mock was reached") }, func(_ *Config, p *Provider) { p.Private = false })
	f.expect(f.post(chat, "{}"), 403, "only an admin")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	f := serve(t, OpenAI, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	got := f.post(chat, "{}")
	if f.expect(got, 502, "redirect (307)"); got.header.Get("Location") != "" {
		t.Error("the run was told where to")
	}
}

func TestARateLimitIsPassedOnAndCostsNothing(t *testing.T) {
	f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.Header().Set("X-Ratelimit-Remaining-Tokens", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		flush(w, `{"error":{"message":"slow down"}}`)
	})
	got := f.post(chat, "{}")
	f.stop()
	f.expect(got, 429, `{"error":{"message":"slow down"}}`)
	if got.header.Get("Retry-After") != "7" || got.header.Get("X-Ratelimit-Remaining-Tokens") != "0" || f.Spent() != (Tokens{}) ||
		fmt.Sprint(f.Trouble()) != "the provider of mock answered 429: slow down" {
		t.Errorf("%v, spent %v, %q", got.header, f.Spent(), f.Trouble())
	}
}

func TestAnEchoedKeyDoesNotReachTheRun(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("Bearer " + realKey))
	echo := strings.Join([]string{realKey, strings.ReplaceAll(realKey, "/", `\/`), url.QueryEscape(realKey), encoded, "end"}, " ")
	for _, status := range []int{200, 400, 401, 500} {
		for _, encoding := range []string{"", "gzip", "br"} {
			f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("X-Request-Id", realKey)
				w.Header().Set("X-Ratelimit-0123456789", "1")
				w.Header().Set("Content-Encoding", encoding)
				w.WriteHeader(status)
				if encoding == "gzip" {
					zipped := gzip.NewWriter(w)
					fmt.Fprint(zipped, echo)
					zipped.Close()
					return
				}
				for i := range echo {
					flush(w, echo[i:i+1])
				}
			})
			got := f.post(chat, "{}")
			f.stop()
			if all := fmt.Sprint(got, f.Trouble()); strings.Contains(all, "0123456789") || strings.Contains(all, encoded[16:32]) {
				t.Errorf("%d %s: %s", status, encoding, all)
			}
			if status != 401 && encoding != "br" {
				f.expect(got, status, hidden+" "+hidden+" "+hidden)
			}
		}
	}
	if got := scrubbed("key "+realKey[:12]+"... is wrong", realKey); got != "key "+hidden+"... is wrong" {
		t.Errorf("a part of the key: %s", got)
	}
	if got := scrubbed("text/event-stream", "x"); got != "text/event-stream" {
		t.Errorf("with a stand-in for a key: %s", got)
	}
}

func TestAChatStreamIsMadeToReportUsageThatTheRunSeesOnlyIfItAsked(t *testing.T) {
	const last = `data: {"choices":[],"usage":{"prompt_tokens":90,"completion_tokens":10}}` + "\n"
	f := serve(t, OpenAI, func(w http.ResponseWriter, r *http.Request) {
		flush(w, someWords)
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"include_usage":true`) && !strings.Contains(string(body), "false") {
			flush(w, last+"\n")
		}
		flush(w, "data: [DONE]")
	})
	for body, want := range map[string]string{
		streamed: "",
		`{"stream":true,"stream_options":{"include_usage":true},"stream_options":{"include_usage":false}}`: "",
		`{"stream":true,"stream_options":{"include_usage":true}}`:                                          last,
	} {
		if got := f.post(chat, body).body; got != someWords+want+"\ndata: [DONE]" {
			t.Errorf("%s: %q", body, got)
		}
	}
	if want := (Tokens{Input: 270, Output: 30, Calls: 3}); f.Spent() != want {
		t.Errorf("spent %+v", f.Spent())
	}
}

func TestCallsAtOnceOvershootABudgetByOneAtMost(t *testing.T) {
	var reached atomic.Int32
	f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) { reached.Add(1); flush(w, costs100) }, budget(250))
	var calls sync.WaitGroup
	for range 30 {
		calls.Go(func() { f.post(responses, "{}") })
	}
	calls.Wait()
	if f.expect(f.post(responses, "{}"), 402, "spent its budget: 300 of 250 tokens"); reached.Load() != 3 {
		t.Errorf("%d calls reached the provider", reached.Load())
	}
}

func TestHangingUpBeforeTheUsageSavesNothing(t *testing.T) {
	hungUp := make(chan struct{})
	f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		flush(w, someWords)
		<-hungUp
		flush(w, strings.Repeat(someWords, 10_000)+"data: "+costs100+"\n\n")
	}, budget(100))
	reply := f.open("POST", "/v1/responses", streamed)
	if line, err := bufio.NewReader(reply.Body).ReadString('\n'); line+"\n" != someWords {
		t.Errorf("before the reply's end, the run had %q, %v", line, err)
	}
	reply.Body.Close()
	close(hungUp)
	f.expect(f.post(responses, streamed), 402, "100 of 100")
}

func TestACallThatIsCutOffIsEstimated(t *testing.T) {
	f := serve(t, OpenAI, func(w http.ResponseWriter, r *http.Request) { flush(w, someWords); <-r.Context().Done() })
	reply := f.open("POST", "/v1/responses", streamed)
	defer reply.Body.Close()
	_, _ = reply.Body.Read(make([]byte, 1))
	if f.stop(); f.Spent() != (Tokens{Input: 4, Output: 5, Calls: 1, Estimated: 1}) {
		t.Errorf("spent %+v", f.Spent())
	}
}

func TestAFailingProviderIsNamed(t *testing.T) {
	impatient := func(c *Config, _ *Provider) { c.Patience = 50 * time.Millisecond }
	f := serve(t, OpenAI, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, impatient)
	f.expect(f.post(chat, "{}"), 502, "the provider of mock stalled: it sent nothing for 50ms")

	f = serve(t, OpenAI, func(w http.ResponseWriter, r *http.Request) { flush(w, someWords); <-r.Context().Done() }, impatient)
	if got := f.post(responses, streamed); !strings.Contains(got.body, "stalled") {
		t.Errorf("within a reply: %+v", got)
	}

	f = serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) { flush(w, someWords); panic(http.ErrAbortHandler) })
	got := f.post(responses, streamed)
	if f.expect(got, 200, "event: error\ndata: {"); !got.cut || !strings.Contains(fmt.Sprint(f.Trouble()), "broke off its reply") {
		t.Errorf("%+v, %q", got, f.Trouble())
	}

	f = serve(t, OpenAI, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	f.expect(f.post(chat, "{}"), 502, "cannot be reached")
}

func TestAStreamThatClosesBeforeItsLastEventIsAnError(t *testing.T) {
	for last, cut := range map[string]bool{
		"": true,
		`{"choices":[{"delta":{"content":"[DONE] error"},"finish_reason":null}],"id":"a"}`:   true,
		`{"choices":[{"finish_reason":""}]}`:                                                 true,
		`{"type":"response.created","response":{"error":null}}`:                              true,
		`{"type":"message_start","message":{"stop_reason":null,"usage":{"input_tokens":9}}}`: true,
		`{"choices":[{"finish_reason": "stop"}]}`:                                            false,
		`{"delta":{"stop_reason":"end_turn"}}`:                                               false,
		`{"type":"response.incomplete"}`:                                                     false,
		`{"type":"message_stop"}`:                                                            false,
		`{"error":{"message":"overloaded"}}`:                                                 false,
		"[DONE]":                                                                             false,
		costs100:                                                                             false,
	} {
		f := serve(t, OpenAI, says(someWords+"data: "+last+"\n\n"))
		if got := f.post(responses, streamed); strings.Contains(got.body, "broke off") != cut || (f.Outage() != nil) != cut || got.cut {
			t.Errorf("%s: %+v, %q", last, got, f.Trouble())
		}
	}
}

func TestJSONInPlaceOfAStreamIsAnError(t *testing.T) {
	for body, want := range map[string]string{`{"error":{"message":"no credit on ` + realKey + `"}}`: "no credit on " + hidden, costs100: costs100} {
		f := serve(t, OpenAI, says(body))
		if f.expect(f.post(chat, streamed), 200, "\n\nevent: error\ndata: {"); !strings.Contains(fmt.Sprint(f.Trouble()), "asked for: "+want) {
			t.Errorf("%s: %q", body, f.Trouble())
		}
	}
}
