// Package httpapi serves the operations as JSON over HTTP, and the few other routes that programs call.
package httpapi

import (
	"context"
	"log/slog"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/describe"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/features/triggers"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/labstack/echo/v4"
)

// exitTrailer ends a plain answer, whose HTTP status was sent before the outcome was known.
const exitTrailer = "Bailey-Exit-Status"

// Config is what the routes need.
type Config struct {
	Triggers *triggers.Service // takes incoming webhooks
	Calls    *dispatch.Dispatcher
	URL      string // where users reach the forge
	Metrics  http.Handler
	Log      *slog.Logger
	// CheckAccounts and CheckDisk say whether the forge is healthy.
	CheckAccounts func(context.Context) (bool, error)
	CheckDisk     func() error
}

type server struct{ Config }

// Routes adds the JSON API, incoming webhooks, /healthz and /metrics.
func Routes(e *echo.Echo, config Config) {
	s := server{config}
	httpd.Route(e, "/healthz", s.serveHealth)
	httpd.Route(e, "/metrics", s.serveMetrics)
	httpd.Route(e, describe.Prefix+"openapi.json", s.openAPI())
	httpd.Route(e, triggers.HookPrefix+"*", s.serveHook)
	httpd.Route(e, "/api", s.serveAPI)
	httpd.Route(e, "/api/*", s.serveAPI)
}

func (s server) openAPI() http.HandlerFunc {
	document := sync.OnceValues(func() ([]byte, error) { return describe.OpenAPI(s.Calls.Signatures(), s.URL) })
	return func(w http.ResponseWriter, _ *http.Request) {
		if encoded, err := document(); err != nil {
			s.Log.Error("cannot describe the API", "error", err)
			httpd.RefuseInJSON(w, http.StatusInternalServerError, err)
		} else {
			httpd.SendJSON(w, encoded)
		}
	}
}

// serveAPI answers POST /api/v1/place/list with what `place list --json` prints.
func (s server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, describe.Prefix), "/"), "/", " ")
	op, exists := s.Calls.Table.Lookup(name)
	credential, err := httpd.Bearer(s.Calls.Credentials, r)
	switch {
	case !exists:
		err = dispatch.NoOperation(r.URL.Path)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		httpd.RefuseInJSON(w, http.StatusMethodNotAllowed, fault.New(fault.Usage, "every operation takes POST").Hint("send its input as a JSON object"))
		return
	case err != nil:
	case r.URL.RawQuery != "":
		err = fault.New(fault.Usage, "the API takes nothing in the URL's query").Hint("send the input as a JSON object in the body")
	default:
		err = s.answerAPI(w, r, credential, op.Signature)
	}
	if err != nil {
		httpd.RefuseInJSON(w, httpd.Status(w, "Bearer", err), err)
	}
}

// answerAPI sends JSON or, if asked, what the command line would show as it happens.
// It returns an error only if nothing has been sent.
func (s server) answerAPI(w http.ResponseWriter, r *http.Request, credential host.Credential, sig command.Signature) error {
	plain := &httpd.Flusher{W: w, First: func() {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Trailer", exitTrailer)
		w.Header().Set("X-Accel-Buffering", "no")
	}}
	var exit int
	ctx, warnings := notice.Collect(r.Context())
	err := s.Calls.Do(ctx, credential, sig.Name, func(ctx context.Context, call *host.Call) error {
		in, err := sig.Decode(admission.InMemory(ctx, admission.FromClient(ctx, r.Body)))
		if err != nil {
			return err
		}
		if strings.HasPrefix(r.Header.Get("Accept"), "text/plain") {
			if exit, err = s.Calls.Table.Print(ctx, call, sig.Name, in, plain); err == nil {
				_, _ = plain.Write(nil) // an answer with no output has a trailer too
			}
			return err
		}
		encoded, next, err := s.Calls.JSON(ctx, call, sig, in)
		if next > 0 {
			w.Header().Set(describe.NextOffsetHeader, strconv.Itoa(next))
		}
		for _, warning := range warnings.All() {
			w.Header().Add(describe.WarningHeader, warningHeader(warning))
		}
		if err == nil {
			httpd.SendJSON(w, encoded)
		}
		return err
	})
	if !plain.Began {
		return err
	}
	command.ReportWarnings(plain, warnings)
	if err != nil {
		exit = command.Report(plain, err)
	}
	w.Header().Set(exitTrailer, strconv.Itoa(exit))
	return nil
}

// warningHeader is a warning on one line, as RFC 2047 has it if that is not all ASCII.
func warningHeader(warning error) string {
	return mime.QEncoding.Encode("utf-8", strings.ReplaceAll(command.Refusal(warning).Error(), "\n", "; "))
}
