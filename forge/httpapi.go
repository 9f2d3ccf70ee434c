package forge

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/describe"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

// exitTrailer ends a plain answer, whose HTTP status was sent before the outcome was known.
const exitTrailer = "Bailey-Exit-Status"

func (f *Forge) signatures() (all []command.Signature) {
	for _, op := range f.table.Ops() {
		all = append(all, op.Signature)
	}
	return all
}

func (f *Forge) openAPI() http.HandlerFunc {
	document := sync.OnceValues(func() ([]byte, error) { return describe.OpenAPI(f.signatures(), f.HTTPURL()) })
	return func(w http.ResponseWriter, _ *http.Request) {
		if encoded, err := document(); err != nil {
			f.config.Log.Error("cannot describe the API", "error", err)
			refuseInJSON(w, http.StatusInternalServerError, err)
		} else {
			sendJSON(w, encoded)
		}
	}
}

func noOperation(name string) error {
	return fault.New(fault.NotFound, "there is no operation %.60q", name).Hint("they are listed in %sopenapi.json", describe.Prefix)
}

// serveAPI answers POST /api/v1/place/list with what `place list --json` prints.
func (f *Forge) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, describe.Prefix), "/"), "/", " ")
	op, exists := f.table.Lookup(name)
	credential, err := f.bearer(r)
	switch {
	case !exists:
		err = noOperation(r.URL.Path)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuseInJSON(w, http.StatusMethodNotAllowed, fault.New(fault.Usage, "every operation takes POST").Hint("send its input as a JSON object"))
		return
	case err != nil:
	case r.URL.RawQuery != "":
		err = fault.New(fault.Usage, "the API takes nothing in the URL's query").Hint("send the input as a JSON object in the body")
	default:
		err = f.answerAPI(w, r, credential, op.Signature)
	}
	if err != nil {
		refuseInJSON(w, statusOf(w, "Bearer", err), err)
	}
}

// answerAPI sends JSON or, if asked, what the command line would show as it happens.
// It returns an error only if nothing has been sent.
func (f *Forge) answerAPI(w http.ResponseWriter, r *http.Request, credential core.Credential, sig command.Signature) error {
	plain := &flushing{w: w, first: func() {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Trailer", exitTrailer)
		w.Header().Set("X-Accel-Buffering", "no")
	}}
	var exit int
	ctx, warnings := notice.Collect(r.Context())
	err := f.attend(ctx, credential, sig.Name, func(ctx context.Context, call ops.Call) error {
		in, err := sig.Decode(kept(ctx, fromClient(ctx, r.Body)))
		if err != nil {
			return err
		}
		if strings.HasPrefix(r.Header.Get("Accept"), "text/plain") {
			if exit, err = f.table.Print(ctx, call, sig.Name, in, plain); err == nil {
				_, _ = plain.Write(nil) // an answer with no output has a trailer too
			}
			return err
		}
		encoded, next, err := f.inJSON(ctx, call, sig, in)
		if next > 0 {
			w.Header().Set(describe.NextOffsetHeader, strconv.Itoa(next))
		}
		for _, warning := range warnings.All() {
			w.Header().Add(describe.WarningHeader, warningHeader(warning))
		}
		if err == nil {
			sendJSON(w, encoded)
		}
		return err
	})
	if !plain.began {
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

func sendJSON(w http.ResponseWriter, encoded []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded) // fails only when nobody is left to tell
}

func refuseInJSON(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = command.WriteJSON(w, describe.Failure{Error: command.ProblemOf(err)})
}
