package harness

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"

	"github.com/bailey-forge/bailey/internal/relay"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

// A session is where a harness keeps its conversation.
type session interface {
	// follow looks at a call to the model, which it may change. It returns nil for one that is beside the
	// main conversation, as for a title or a sub-agent, and otherwise a writer for the reply.
	follow(r *http.Request) (reply io.Writer, err error)
	// turn returns the whole conversation, and the entries that it has gained over the recorded one.
	// Unless it is final, over is false while those lack a reply or the result of a call.
	turn(recorded []byte, final bool) (conversation []byte, entries []Entry, over bool)
}

// An interrupter is an adapter whose harness takes a message only between two prompts.
type interrupter interface {
	// interrupt has the harness give up the call that it is making, if a message is waiting.
	interrupt(call context.Context) (abandoned bool)
}

var errAbandoned = errors.New("the harness has given up its call")

// hostPrefix lets a base URL name the provider's host, for a harness that tells a dialect by its URL.
const hostPrefix = "/for/"

// proxy holds each call to the model until the turn before it is on record.
func (d *driver) proxy() http.Handler {
	target, _ := url.Parse(d.job.Gateway)
	calls := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, err := d.admit(r)
		if err != nil && !errors.Is(err, errAbandoned) {
			d.fail(err)
		}
		if err != nil || d.failure.Load() != nil { // Codex outlives the program that started it, and tries again
			panic(http.ErrAbortHandler)
		}
		relay.Through(httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
			ModifyResponse: func(answer *http.Response) error { return d.watch(answer, reply) },
		}, w, r)
	})
	mux := http.NewServeMux()
	mux.Handle("POST /v1/", calls)
	mux.Handle("POST "+hostPrefix+d.job.Host+"/v1/", http.StripPrefix(hostPrefix+d.job.Host, calls))
	if d.job.Harness == ACP { // the others are told all that they need of their model
		mux.Handle("GET /v1/models", calls)
	}
	return mux
}

// admit ends the turn before a call of the main conversation, and returns a writer for that call's reply.
func (d *driver) admit(r *http.Request) (reply io.Writer, err error) {
	d.mu.Lock()
	session := d.session
	d.mu.Unlock()
	if session == nil || r.Method != http.MethodPost || d.failure.Load() != nil {
		return nil, nil
	}
	if reply, err = session.follow(r); err != nil || reply == nil || !d.replied.Load() {
		return reply, err
	}
	receipt, err := d.endTurn(false)
	if err != nil {
		return nil, err
	}
	if receipt.Refusal != "" {
		d.steer(d.child, receipt.Refusal)
	}
	if a, ok := d.adapter.(interrupter); ok && a.interrupt(r.Context()) {
		return nil, errAbandoned
	}
	return reply, nil
}

// watch looks at the gateway's answer. reply is nil for a call beside the main conversation.
func (d *driver) watch(answer *http.Response, reply io.Writer) error {
	switch {
	case answer.Header.Get(gateway.FinalHeader) != "":
		d.fail(errors.New("the gateway refused its call")) // the forge knows why
	case reply == nil:
	case answer.StatusCode == http.StatusOK:
		d.replied.Store(true)
		// pi would carry out half a tool call. And a bare error starts no turn, so the next call has none to wait for.
		body := gateway.StopAtCutOff(answer.Body, d.fail, func() { d.replied.Store(false) })
		answer.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(body, reply), body}
	case answer.StatusCode == http.StatusBadRequest && answer.Request.URL.Path == "/v1/responses":
		return overflowAsEvent(answer)
	}
	return nil
}

func (d *driver) endTurn(final bool) (receipt Receipt, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.replied.Store(false)
	conversation, entries, over := d.session.turn(d.recorded, final)
	if !over { // the reply broke off, and this call is another try
		return receipt, nil
	}
	added, appended := bytes.CutPrefix(conversation, d.recorded)
	turn := Turn{Conversation: added, Whole: d.whole || !appended, Entries: entries, Final: final}
	if turn.Whole {
		turn.Conversation = conversation
	}
	d.told = slices.DeleteFunc(d.told, func(t told) bool {
		heard := t.certain || Heard(turn.Entries, t.Text)
		if heard {
			turn.Heard = append(turn.Heard, t.Number)
		}
		return heard
	})
	d.recorded, d.whole = conversation, false
	err = ask(AskRecord, turn, &receipt)
	return receipt, err
}
