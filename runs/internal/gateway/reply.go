package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
)

const (
	maxErrorSize = 64 << 10
	maxQuoted    = 500     // bytes of a provider's error in a run's record
	maxLastChunk = 8 << 10 // a longer line is not the one with the usage
	longSilence  = time.Second

	brokeOff = "broke off its reply: connection lost" // pi tries again on these last words
)

var errStalled = errors.New("stalled")

// An exchange is one call to a provider.
type exchange struct {
	*request
	provider Provider
	tab      *tab
	bill     *bill
	token    string
	meter    meter
	tap      *tap
	answered bool // the run has had a reply before, so the provider's address is right

	transcript Transcript
	observer   Observer // nil unless the transcript wants this reply

	patience time.Duration
	stall    *time.Timer // runs only while the provider is awaited
	heard    time.Time   // when the wait for it began
	started  bool        // the run has its status line
	closed   bool        // the provider ended the body in good order
	unasked  []byte      // the start of a body that came in place of a stream
}

// run returns why the call failed. A [passedOn] has been answered.
func (x *exchange) run(ctx context.Context, w http.ResponseWriter) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x.stall, x.heard = time.AfterFunc(x.patience, func() { cancel(errStalled) }), time.Now()
	defer x.stall.Stop()
	reply, err := x.open(ctx)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized: // providers quote a part of the key here
		return &refusal{status, true, fault.New(fault.Denied, "the provider of %s did not accept its key (401)", x.provider.Name).
			Hint("the model's owner can give a new one with `model add NAME --replace --kind %s --url %s --key -`", x.provider.Kind, x.provider.URL)}
	case status < 200 || status >= 300 && status < 400:
		return x.badGateway(true, "answered with a redirect (%d), which the gateway does not follow", status)
	case status >= 400:
		return x.passOn(w, reply)
	}
	defer x.beginObserving()()
	defer func() { x.charge(x.meter.final(len(x.body)), true) }()
	if !readable(reply) {
		return x.badGateway(true, "compressed its reply in a way that was not asked for")
	}
	err = x.relay(w, reply)
	if x.meter.failure != nil && !x.meter.whole { // on which the run may have hung up
		return x.failedInStream(*x.meter.failure)
	}
	if err != nil && (x.meter.incomplete == "" || x.meter.whole) {
		return x.broken(ctx, brokeOff, err)
	}
	// A proxy or a server that dies can close a stream in good order, and pi would take half a reply for all of it.
	if x.closed = true; x.stream && x.meter.cutShort() {
		return &Outage{Cause: x.badGateway(false, "%s before the stream's last event", brokeOff)}
	}
	if x.stream && x.meter.whole { // pi would take it for a reply that says nothing
		return x.badGateway(false, "answered %d without the stream that was asked for: %s", reply.StatusCode, quoted(scrubbed(string(x.unasked), x.token)))
	}
	return nil
}

// charge sets the call's cost so far. A free call has one only if the provider says so.
func (x *exchange) charge(cost Tokens, final bool) {
	if x.free() && !x.meter.complete {
		return
	}
	cost = x.priced(cost)
	// Some providers report with every word, so only the first report and those at the end wait for the disk.
	if final || cost.Total() > 0 && (x.bill.saved.Total() == 0 || x.meter.ended || x.meter.whole) {
		x.bill.save(cost)
	}
	x.tab.charge(cost)
}

func (x *exchange) priced(t Tokens) Tokens { return x.bill.Price.apply(t, x.meter.usage.surcharge()) }

// failedInStream is for an error that came as an event, after the status 200.
func (x *exchange) failedInStream(e providerError) error {
	err := fmt.Errorf("the provider of %s failed during its reply: %s", x.provider.Name, quoted(scrubbed(cmp.Or(e.Message, e.Type, e.code()), x.token)))
	if e.transient() {
		return passedOn{&Outage{Cause: err}}
	}
	return passedOn{err}
}

// open sends the request, and once more if a refreshed token can replace one that was refused.
func (x *exchange) open(ctx context.Context) (reply *http.Response, err error) {
	for range 2 {
		token, err := x.provider.Credential.Token(ctx, x.token)
		if err == nil && token == x.token {
			break
		}
		if reply != nil {
			reply.Body.Close()
		}
		if cause, ok := errors.AsType[*fault.Error](err); ok {
			return nil, &refusal{http.StatusBadGateway, true, fault.New(cause.Kind, "%s cannot sign in: %s", x.provider.Name, cause.Cause).Hint("%s", cause.Next)}
		} else if err != nil {
			return nil, x.broken(ctx, "got no token", err)
		}
		x.token = token
		reply, err = x.send(ctx, x.provider, token)
		if err == nil && (reply.StatusCode == http.StatusBadRequest || reply.StatusCode == http.StatusUnprocessableEntity) && x.dropCap() {
			reply.Body.Close()
			reply, err = x.send(ctx, x.provider, token)
		}
		if err != nil {
			if ctx.Err() != nil { // it may be at work all the same
				x.charge(x.meter.final(len(x.body)), true)
			}
			return nil, x.broken(ctx, "cannot be reached", err)
		}
		if reply.StatusCode != http.StatusUnauthorized {
			break
		}
	}
	return reply, nil
}

// readable is false for a body in which neither the key nor the usage could be seen. The transport undoes gzip.
func readable(reply *http.Response) bool {
	encoding := reply.Header.Get("Content-Encoding")
	return encoding == "" || strings.EqualFold(encoding, "identity")
}

func (x *exchange) broken(ctx context.Context, how string, err error) error {
	if guarded, ok := errors.AsType[*netguard.Error](err); ok {
		return errNotPublic(guarded.Addr.String())
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errStalled):
		return x.badGateway(false, "stalled: it sent nothing for %s", x.patience)
	case cause != nil && time.Since(x.heard) > longSilence: // as when the run's time limit comes first
		return x.badGateway(false, "stalled: it had sent nothing for %s when the call was given up", time.Since(x.heard).Truncate(time.Second))
	case cause != nil:
		return cause
	}
	failure := x.badGateway(false, "%s: %s", how, scrubbed(err.Error(), x.token))
	if neverConnected(err) && !x.answered {
		return failure
	}
	return &Outage{Cause: failure}
}

func (x *exchange) badGateway(final bool, format string, args ...any) error {
	return &refusal{http.StatusBadGateway, final, fault.New(fault.Conflict, "the provider of %s %s", x.provider.Name, fmt.Sprintf(format, args...)).
		Hint("check the URL in `model list`; `run retry` goes on from the recorded steps")}
}

func (x *exchange) start(w http.ResponseWriter, reply *http.Response) {
	for name, values := range reply.Header {
		if crosses(name, replyHeaders) && scrubbed(name, x.token) == name {
			w.Header().Set(name, scrubbed(strings.Join(values, ", "), x.token))
		}
	}
	if x.stream && w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.WriteHeader(reply.StatusCode)
	x.started = true
}

// passedOn is trouble that the run has been told in the provider's own words, such as a rate limit or a reply that stops at its cap.
type passedOn struct{ error }

func (p passedOn) Unwrap() error { return p.error }

func (x *exchange) passOn(w http.ResponseWriter, reply *http.Response) error {
	var body []byte
	if readable(reply) {
		body, _ = io.ReadAll(io.LimitReader(reply.Body, maxErrorSize)) // the status says enough
	}
	text := scrubbed(string(body), x.token)
	x.start(w, reply)
	_, _ = io.WriteString(w, text)
	err := fmt.Errorf("the provider of %s answered %d: %s", x.provider.Name, reply.StatusCode, quoted(text))
	if transientReply(reply, body) {
		return passedOn{&Outage{err, retryAfter(reply.Header)}}
	}
	return passedOn{err}
}

// quoted is the message in a body that is an error, and the start of any other.
func quoted(body string) string {
	var said errorBody
	_ = json.Unmarshal([]byte(body), &said)
	return fmt.Sprintf("%.*s", maxQuoted, cmp.Or(said.Error.Message, body))
}

// relay reads to the end even if the run no longer does, unless the context says to stop.
func (x *exchange) relay(w http.ResponseWriter, reply *http.Response) error {
	x.start(w, reply)
	control := http.NewResponseController(w)
	_ = control.Flush()
	scrubber := newScrubber(w, x.token)
	defer scrubber.Close()
	var out io.Writer = scrubber
	if x.usageAdded {
		dropper := &usageDropper{to: scrubber}
		defer dropper.Close()
		out = dropper
	}
	buffer := make([]byte, 16<<10)
	for listening := true; ; {
		x.stall.Reset(x.patience)
		x.heard = time.Now()
		n, err := reply.Body.Read(buffer)
		x.stall.Stop()
		// Counted first: a run that has seen the end of a reply finds it in its usage.
		x.meter.feed(buffer[:n])
		x.charge(x.meter.reported(), false)
		if x.stream && x.meter.whole && len(x.unasked) < maxErrorSize {
			x.unasked = append(x.unasked, buffer[:n]...)
		}
		if x.observer != nil {
			_, _ = x.observer.Write(buffer[:n]) // the reply goes on whatever becomes of its transcript
		}
		if listening && n > 0 {
			_, err := out.Write(buffer[:n])
			listening = err == nil && control.Flush() == nil
		}
		x.tap.feed(buffer[:n], x.token)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// usageDropper leaves out the chunk that has usage and no choices.
type usageDropper struct {
	to   io.Writer
	line []byte
}

func (d *usageDropper) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if d.line = append(d.line, part...); part[len(part)-1] == '\n' || len(d.line) > maxLastChunk {
			if err := d.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (d *usageDropper) Close() (err error) {
	var chunk struct {
		Choices []struct{} `json:"choices"`
		Usage   *struct{}  `json:"usage"`
	}
	data, isData := bytes.CutPrefix(d.line, []byte("data:"))
	if !isData || json.Unmarshal(data, &chunk) != nil || chunk.Usage == nil || chunk.Choices == nil || len(chunk.Choices) > 0 {
		_, err = d.to.Write(d.line)
	}
	d.line = d.line[:0]
	return err
}
