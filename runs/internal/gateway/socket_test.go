package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	create    = `{"type":"response.create"}`
	delta     = `{"type":"response.output_text.delta","delta":"some words"}`
	completed = `{"type":"response.completed","response":` + costs100 + `}`
)

// overSocket is a provider that answers each message with some events. It hangs up at an empty one.
func overSocket(answer func(r *http.Request, message string, earlier int) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for earlier := 0; ; earlier++ {
			_, message, err := conn.Read(r.Context())
			if err != nil {
				return
			}
			for _, event := range answer(r, string(message), earlier) {
				if event == "" || conn.Write(r.Context(), websocket.MessageText, []byte(event)) != nil {
					return
				}
			}
		}
	}
}

func always(events ...string) http.HandlerFunc {
	return overSocket(func(*http.Request, string, int) []string { return events })
}

func (f *fixture) dial() *websocket.Conn {
	f.t.Helper()
	conn, _, err := websocket.Dial(f.t.Context(), f.origin+"/v1/responses", nil) //nolint:bodyclose // the connection has the body
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// converse sends a message unless it is empty, and then expects one message with each phrase.
func (f *fixture) converse(conn *websocket.Conn, message string, phrases ...string) {
	f.t.Helper()
	if message != "" {
		if err := conn.Write(f.t.Context(), websocket.MessageText, []byte(message)); err != nil {
			f.t.Fatal(err)
		}
	}
	for _, phrase := range phrases {
		if _, got, err := conn.Read(f.t.Context()); err != nil || !strings.Contains(string(got), phrase) {
			f.t.Fatalf("want %s, got %s, %v", phrase, got, err)
		}
	}
}

func TestASocketsCallsAreCappedCountedAndScrubbed(t *testing.T) {
	f := serve(t, OpenAI, overSocket(func(r *http.Request, message string, earlier int) []string {
		return []string{fmt.Sprintf("{\n\n"+`"auth":%q,"earlier":%d,"got":%s}`, r.Header.Get("Authorization"), earlier, message), completed}
	}), budget(150))
	conn := f.dial()
	f.converse(conn, create, `{"auth":"Bearer `+hidden+`","earlier":0,"got":{"max_output_tokens":150,`, completed)
	f.converse(conn, `{"type":"response.create","type":"response.steer"}`, "only messages of the type response.create")
	f.converse(conn, `{"type":"response.create","background":true}`, "cannot be counted")
	f.converse(conn, "hello", `"status":400`)
	f.converse(conn, create, `"earlier":1,"got":{"max_output_tokens":50,`, completed)
	f.converse(conn, create, `"status":402`)
	if f.stop(); f.Spent() != (Tokens{Input: 180, Output: 20, Calls: 2}) || !strings.Contains(fmt.Sprint(f.Trouble()), "200 of 150") {
		t.Errorf("spent %+v, %q", f.Spent(), f.Trouble())
	}
}

func TestASocketFollowsItsModelsKeyAndRemoval(t *testing.T) {
	var calls atomic.Int32
	f := serve(t, OpenAI, overSocket(func(r *http.Request, _ string, _ int) []string {
		calls.Add(1)
		return []string{fmt.Sprintf(`{"auth":%q}`, r.Header.Get("Authorization")), completed}
	}), func(c *Config, p *Provider) {
		c.Provider = func(context.Context) (Provider, error) {
			now := *p
			if now.Credential = Key(fmt.Sprint("k", calls.Load())); calls.Load() == 2 {
				return now, fault.New(fault.NotFound, "the model was removed")
			}
			return now, nil
		}
	})
	conn := f.dial()
	f.converse(conn, create, "Bearer k0", completed)
	f.converse(conn, create, "Bearer k1", completed)
	f.converse(conn, create, "the model was removed")
}

func TestClosingASocketBeforeTheUsageSavesNothing(t *testing.T) {
	reached, hungUp := make(chan struct{}), make(chan struct{})
	f := serve(t, OpenAI, overSocket(func(*http.Request, string, int) []string {
		close(reached)
		<-hungUp
		return []string{delta, delta, completed}
	}), budget(100))
	conn := f.dial()
	f.converse(conn, create)
	<-reached
	_ = conn.Close(websocket.StatusNormalClosure, "")
	close(hungUp)
	f.expect(f.post(responses, streamed), 402, "100 of 100")
}

func TestASocketsErrorsAreEvents(t *testing.T) {
	refuses := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "no, "+realKey, status)
		}
	}
	for _, c := range []struct {
		mock    http.HandlerFunc
		want    []string
		charged int
	}{
		{always(`{"type":"error","status":429,"error":{"code":"busy"}}`), []string{`{"type":"error","status":429,"error":{"code":"busy"}`}, 0},
		{always(delta, ""), []string{delta, "broke off its reply"}, 1},
		{always(delta, "nonsense"), []string{delta, "not JSON"}, 1},
		{refuses(401), []string{"did not accept its key"}, 0},
		{refuses(404), []string{`"status":404,"error":{"type":"gateway_error","message":"no, ` + hidden}, 0},
		{refuses(307), []string{"redirect (307)"}, 0},
	} {
		f := serve(t, OpenAI, c.mock)
		f.converse(f.dial(), create, c.want...)
		if f.stop(); f.Spent().Estimated != c.charged || f.Trouble() == nil {
			t.Errorf("%s: spent %+v, %q", c.want, f.Spent(), f.Trouble())
		}
	}
	f := serve(t, OpenAI, always(completed), func(_ *Config, p *Provider) { p.Private = false })
	f.converse(f.dial(), create, "only an admin")
}

func TestWhichSocketsAreRefused(t *testing.T) {
	f := serve(t, Anthropic, always(completed))
	f.expect(f.call("GET", "/v1/responses", "", "Upgrade", "websocket"), 404, "carries only")
	f = serve(t, OpenAI, always(completed))
	for range maxSockets {
		f.dial()
	}
	f.expect(f.call("GET", "/v1/responses", "", "Upgrade", "websocket"), 400, "limit of 8 WebSockets")
}

func TestASocketsReplyIsADraftBeforeItEnds(t *testing.T) {
	f := serve(t, OpenAI, always(`{"type":"response.output_text.delta","delta":"It is on its way "}`))
	_, written := f.Draft()
	f.converse(f.dial(), create, "on its way")
	<-written
	if draft, _ := f.Draft(); draft.Text != "It is on its way " {
		t.Errorf("the draft is %q", draft.Text)
	}
}
