// Package gateway carries a run's calls to a model's provider, and adds the key that the run never sees.
//
// It trusts neither side. The run chooses only the body and a few headers of a call to one of a few
// paths, and pays for each from its budget whether or not it reads the reply. From the provider's
// reply, which streams through and is never held whole, the key is taken out.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	maxRequestSize = 32 << 20 // Anthropic's own limit
	maxHeaderSize  = 64 << 10
	maxCalls       = 8 // at once; more wait
)

// FinalHeader marks an error of the gateway's own that trying again will not cure.
const FinalHeader = "Bailey-Final"

// Config describes one run's gateway.
type Config struct {
	// Provider is asked before each call, so that a model which is withdrawn serves no further one.
	Provider func(context.Context) (Provider, error)
	Run      string // its ID, for hints
	Budget   int    // tokens in all; zero for no limit
	Spent    Tokens // before now
	// Patience is how long a provider may send nothing.
	Patience   time.Duration
	Log        *slog.Logger
	Transcript Transcript // nil if something else keeps one
}

// Gateway serves one run.
type Gateway struct {
	config  Config
	account account
	drafts  drafts
	trouble atomic.Pointer[error] // of the latest call
	counted chan struct{}
	// Each call that is under way, and each open socket, holds a slot.
	calls, sockets chan struct{}
}

// New returns a gateway that has not served yet.
func New(config Config) *Gateway {
	return &Gateway{config: config, counted: make(chan struct{}, 1), calls: make(chan struct{}, maxCalls), sockets: make(chan struct{}, maxSockets),
		account: account{run: config.Run, budget: config.Budget, spent: config.Spent, released: make(chan struct{})}}
}

// Spent is the run's cost up to this moment.
func (g *Gateway) Spent() Tokens {
	g.account.mu.Lock()
	defer g.account.mu.Unlock()
	return g.account.spent
}

// Counted has a value once a call has ended since the last one was taken.
func (g *Gateway) Counted() <-chan struct{} { return g.counted }

// Trouble says why the latest call failed, or is nil.
func (g *Gateway) Trouble() error {
	if err := g.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Outage is nil unless the latest call failed in a way that is likely to pass.
func (g *Gateway) Outage() *Outage {
	outage, _ := errors.AsType[*Outage](g.Trouble())
	return outage
}

// Serve returns once the listener is closed, and every call has been ended and counted.
func (g *Gateway) Serve(l net.Listener) {
	open, end := context.WithCancel(context.Background())
	server := &http.Server{
		MaxHeaderBytes: maxHeaderSize, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if wantsSocket(r) {
				if err := g.serveSocket(open, w, r); err != nil {
					g.answer(w, outcome{err: err})
				}
			} else if !g.serveCall(open, w, r, nil) {
				panic(http.ErrAbortHandler)
			}
		}),
	}
	_ = server.Serve(l)
	end()
	server.Close()
	for range maxSockets {
		g.sockets <- struct{}{}
	}
	for range maxCalls {
		g.calls <- struct{}{}
	}
	if g.config.Transcript != nil {
		g.config.Transcript.Close()
	}
}

// serveCall returns false if the run's connection must be broken off. up is nil unless the call came over a WebSocket.
func (g *Gateway) serveCall(open context.Context, w http.ResponseWriter, r *http.Request, up *upstream) bool {
	select {
	case g.calls <- struct{}{}:
		defer func() { <-g.calls }()
		return g.answer(w, g.carry(open, w, r, up))
	case <-open.Done():
		return false
	}
}

// An outcome is how a call ended, and how much of its answer the run has had.
type outcome struct {
	err                    error
	started, whole, closed bool // whole: it neither asked for a stream nor got one
}

func (g *Gateway) carry(open context.Context, w http.ResponseWriter, r *http.Request, up *upstream) outcome {
	provider, err := g.config.Provider(r.Context())
	if err != nil {
		return outcome{err: err}
	}
	if err := provider.checkRoute(r.Method, r.URL.EscapedPath()); err != nil {
		return outcome{err: err}
	}
	x := &exchange{provider: provider, patience: g.config.Patience, answered: g.Spent().Calls > 0, transcript: g.config.Transcript}
	if x.request, err = readRequest(w, r, strings.TrimPrefix(r.URL.Path, "/v1")); err != nil {
		return outcome{err: err}
	}
	if up != nil {
		if err := up.use(x.request); err != nil {
			return outcome{err: err}
		}
	}
	if x.tab, err = g.account.admit(r.Context(), len(x.body)+x.choices()*longestReply); err != nil {
		return outcome{err: err}
	}
	defer x.tab.close()
	if x.bill, err = openBill(r.Context(), provider.Billing, x.request); err != nil {
		return outcome{err: err}
	}
	defer x.bill.close()
	ctx := r.Context()
	if g.config.Budget > 0 || x.bill.Capped {
		ctx = open // usage comes last, so hanging up must not end the count
	}
	if provider.Kind != ChatGPT { // which refuses every cap
		if err := x.capReply(x.tab.left, provider.MaxOutput); err != nil {
			return outcome{err: err}
		}
	}
	x.tap = g.drafts.tap(x.request)
	x.fields = nil // a second copy of the body, for as long as the reply takes
	if err = x.run(ctx, w); err == nil && x.capped > 0 && x.meter.reported().Output >= x.capped {
		err = passedOn{g.account.spentAll()}
	} else if err == nil && x.capped > 0 && x.meter.cutOff && !slices.Contains(filterReasons, x.meter.incomplete) {
		err = passedOn{g.account.cutOff(x.capped)}
	} else if err == nil && x.meter.incomplete != "" {
		err = passedOn{fmt.Errorf("the provider of %s left its reply incomplete: %s", provider.Name, quoted(scrubbed(x.meter.incomplete, x.token)))}
	}
	if x.bill.err != nil {
		err = fmt.Errorf("the cost of a call to %s is not on record: %w", provider.Name, x.bill.err)
	}
	select {
	case g.counted <- struct{}{}:
	default:
	}
	return outcome{err, x.started, x.meter.whole && !x.stream, x.closed}
}

// refusal is a fault with the status that SDKs expect for it.
type refusal struct {
	status int
	final  bool
	cause  *fault.Error
}

func (r *refusal) Error() string { return r.cause.Error() }
func (r *refusal) Unwrap() error { return r.cause }

func (g *Gateway) refusalFor(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	cause, ok := errors.AsType[*fault.Error](err)
	switch {
	case !ok:
		g.config.Log.Error("gateway", "error", err)
		return &refusal{http.StatusInternalServerError, false, fault.New(fault.Internal, "the forge failed").Hint("its log has the cause")}
	case cause.Kind == fault.Invalid:
		return &refusal{http.StatusBadRequest, true, cause}
	case cause.Kind == fault.Limit:
		return &refusal{http.StatusPaymentRequired, true, cause}
	}
	return &refusal{http.StatusForbidden, true, cause}
}

// errorBody is an error as both providers' SDKs read it.
type errorBody struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

// answer tells the run how a call ended, and returns false if its connection must be broken off.
func (g *Gateway) answer(w http.ResponseWriter, o outcome) bool {
	switch {
	case errors.Is(o.err, context.Canceled):
		return false
	case o.err == nil:
		g.trouble.Store(nil)
		return true
	case errors.As(o.err, new(passedOn)):
		g.trouble.Store(&o.err)
		return true
	}
	r := g.refusalFor(o.err)
	if !errors.As(o.err, new(*Outage)) {
		o.err = r // which leaves out what only the forge's log may say
	}
	g.trouble.Store(&o.err)
	said := errorBody{Type: "error"}
	said.Error.Type, said.Error.Message = "gateway_error", r.Error()
	body, _ := json.Marshal(said)
	if o.started {
		if !o.whole {
			fmt.Fprintf(w, "\n\nevent: error\ndata: %s\n\n", body)
			_ = http.NewResponseController(w).Flush()
		}
		return o.closed // the run's connection ends as the provider's did
	}
	w.Header().Set("Content-Type", "application/json")
	if r.final {
		w.Header().Set(FinalHeader, "true")
		w.Header().Set("X-Should-Retry", "false")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(append(body, '\n'))
	return true
}
