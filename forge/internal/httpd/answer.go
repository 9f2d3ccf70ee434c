package httpd

import (
	"errors"
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/describe"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/fair"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

// Explain gives the HTTP status for an operation's error, and as much of it as a user may see.
func Explain(err error) (status int, refusal *fault.Error) {
	refusal = command.Refusal(err)
	if errors.As(err, new(fair.Busy)) {
		return http.StatusTooManyRequests, refusal
	}
	if errors.Is(refusal, disk.ErrFull) {
		return http.StatusInsufficientStorage, refusal
	}
	return map[fault.Kind]int{
		fault.Internal: http.StatusInternalServerError,
		fault.Usage:    http.StatusBadRequest,
		fault.Invalid:  http.StatusBadRequest,
		fault.Denied:   http.StatusForbidden,
		fault.NotFound: http.StatusNotFound,
		fault.Conflict: http.StatusConflict,
		fault.Limit:    http.StatusRequestEntityTooLarge,
	}[refusal.Kind], refusal
}

// Status also sets the headers that go with the status. scheme is how to authenticate.
func Status(w http.ResponseWriter, scheme string, err error) int {
	status, _ := Explain(err)
	if errors.As(err, new(dispatch.Unauthenticated)) {
		w.Header().Set("WWW-Authenticate", scheme+` realm="Bailey"`)
		return http.StatusUnauthorized
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close") // or package http would wait for the rest of the body
	}
	return status
}

// RefuseInText answers in the form that git shows behind "remote:".
func RefuseInText(w http.ResponseWriter, status int, err error) {
	var message strings.Builder
	command.Report(&message, err)
	http.Error(w, strings.TrimSuffix(jailer.Mask(message.String()), "\n"), status)
}

// SendJSON answers with a success.
func SendJSON(w http.ResponseWriter, encoded []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded) // fails only if the client has gone
}

// RefuseInJSON answers with as much of err as a user may see.
func RefuseInJSON(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = command.WriteJSON(w, describe.Failure{Error: command.ProblemOf(err)})
}

// Flusher sends each write at once.
type Flusher struct {
	W     http.ResponseWriter
	First func() // runs before the headers are sent
	Began bool
}

func (f *Flusher) Write(p []byte) (int, error) {
	if !f.Began {
		f.Began = true
		f.First()
	}
	n, err := f.W.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.W).Flush()
}
