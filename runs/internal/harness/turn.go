package harness

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/relay"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
)

// A harness writes its session file as it goes, and may be a moment behind.
const settleTime, settlePoll = 3 * time.Second, 10 * time.Millisecond

// proxy holds each call to the model until the turn before it is on record.
func (d *driver) proxy() http.Handler {
	target, _ := url.Parse(d.job.Gateway)
	forward := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(reply *http.Response) error {
			switch {
			case reply.StatusCode == http.StatusOK:
				d.replied.Store(true)
				// pi would carry out half a tool call. And a bare error starts no turn, so the next call has none to wait for.
				reply.Body = gateway.StopAtCutOff(reply.Body, d.fail, func() { d.replied.Store(false) })
			case reply.Header.Get(gateway.FinalHeader) != "":
				d.fail(errors.New("the gateway refused its call")) // the forge knows why
			case reply.StatusCode == http.StatusBadRequest && reply.Request.URL.Path == "/v1/responses":
				return overflowAsEvent(reply)
			}
			return nil
		},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/", func(w http.ResponseWriter, r *http.Request) {
		if d.failure.Load() != nil { // Codex outlives the program that started it, and tries again
			panic(http.ErrAbortHandler)
		}
		if d.replied.Load() {
			if receipt, err := d.endTurn(false); err != nil {
				d.fail(err)
				panic(http.ErrAbortHandler)
			} else if receipt.Refusal != "" {
				d.steer(d.child, receipt.Refusal)
			}
		}
		relay.Through(forward, w, r)
	})
	return mux
}

func (d *driver) endTurn(final bool) (receipt Receipt, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.replied.Store(false)
	turn, content := d.readTurn()
	for deadline := time.Now().Add(settleTime); !settled(turn.Entries) && time.Now().Before(deadline); turn, content = d.readTurn() {
		time.Sleep(settlePoll)
	}
	if turn.Final = final; !final && !settled(turn.Entries) { // the reply broke off, and this call is another try
		return receipt, nil
	}
	d.told = slices.DeleteFunc(d.told, func(t told) bool {
		heard := t.certain || Heard(turn.Entries, t.Text)
		if heard {
			turn.Heard = append(turn.Heard, t.Number)
		}
		return heard
	})
	d.recorded, d.whole = content, false
	err = ask(AskRecord, turn, &receipt)
	return receipt, err
}

// Heard reports whether a turn's entries show that the agent was told a text.
func Heard(entries []Entry, text string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Kind == User && strings.Contains(e.Text, strings.TrimSpace(text)) })
}

// readTurn returns what the session file has gained, and its whole lines.
func (d *driver) readTurn() (turn Turn, content []byte) {
	content, _ = os.ReadFile(d.session) // pi makes it with the first reply
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	added, appended := bytes.CutPrefix(content, d.recorded)
	if turn.Conversation, turn.Whole = added, d.whole || !appended; turn.Whole {
		turn.Conversation = content
	}
	for line := range bytes.Lines(added) {
		turn.Entries = append(turn.Entries, slices.DeleteFunc(d.entries(line), func(e Entry) bool { return e.Text == "" && e.ID == "" })...)
	}
	return turn, content
}

// settled reports whether entries hold a reply, and a result for each of its calls.
func settled(entries []Entry) (replied bool) {
	open := map[string]bool{}
	for _, e := range entries {
		switch e.Kind {
		case Call:
			open[e.ID], replied = true, true
		case Result:
			delete(open, e.ID)
		case Assistant:
			replied = true
		}
	}
	return replied && len(open) == 0
}
