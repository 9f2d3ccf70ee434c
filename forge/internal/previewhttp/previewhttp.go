// Package previewhttp serves the hosts of previews. It signs a browser in, and passes its requests to the app.
//
// The app is an agent's code, and so is every other preview in the same browser. guards.go has what keeps them apart.
package previewhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/features/previews"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/relay"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs"
)

// patience is how long a browser waits for an app before it is shown the log so far.
const patience = 5 * time.Second

var errStarting = errors.New("the preview is starting")

// Handler answers for the hosts of previews, and leaves all others to the forge.
type Handler struct {
	Calls    *dispatch.Dispatcher
	Previews *previews.Service
	Forge    http.Handler
	Log      *slog.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.Previews.Domain.Has(r.Host) {
		h.Forge.ServeHTTP(w, r)
		return
	}
	err := checkSender(r, h.Previews.Domain.Secure())
	if code, signsIn := strings.CutPrefix(r.URL.Path, previews.SignInPath); err == nil && signsIn {
		err = h.signIn(w, r, code)
	} else if err == nil {
		err = h.visit(w, r)
	}
	if err != nil {
		status, _ := httpd.Explain(err)
		if errors.As(err, new(dispatch.Unauthenticated)) {
			status = http.StatusUnauthorized
		}
		show(w, status, report(err))
	}
}

func (h Handler) cookieName() string {
	if h.Previews.Domain.Secure() {
		return hostOnly + signInCookie
	}
	return signInCookie
}

func (h Handler) signIn(w http.ResponseWriter, r *http.Request, code string) error {
	if r.Method != http.MethodGet {
		return fault.New(fault.Usage, "this link is for a browser").Hint("open it in one")
	}
	return h.Calls.Do(r.Context(), h.Calls.TokenCredential(accounts.PreviewLink, code), "preview-sign-in", func(ctx context.Context, call *host.Call) error {
		v, err := h.Previews.Admit(ctx, call, r.Host)
		if err != nil {
			return err
		}
		session, secret, err := h.Previews.Tokens.Redeem(ctx, v.Token)
		if err != nil {
			return err
		}
		http.SetCookie(w, &http.Cookie{Name: h.cookieName(), Value: secret, Path: "/", MaxAge: int(time.Until(session.Expires).Seconds()),
			HttpOnly: true, Secure: h.Previews.Domain.Secure(), SameSite: http.SameSiteLaxMode})
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return nil
	})
}

// visit makes one request a call, which ends like any other when its caller loses a right.
func (h Handler) visit(w http.ResponseWriter, r *http.Request) error {
	var secret string
	if cookie, err := r.Cookie(h.cookieName()); err == nil {
		secret = cookie.Value
	}
	var brokeOff bool
	err := h.Calls.Do(r.Context(), h.Calls.TokenCredential(accounts.PreviewSession, secret), "preview", func(ctx context.Context, call *host.Call) error {
		v, err := h.Previews.Admit(ctx, call, r.Host)
		if err != nil {
			return err
		}
		admission.Release(ctx)
		app, done, err := v.Wake()
		if err != nil {
			return err
		}
		defer done()
		defer func() { // the proxy panics when an answer breaks off, which is no failure of the forge
			cause := recover()
			if brokeOff = cause == http.ErrAbortHandler; cause != nil && !brokeOff { //nolint:errorlint // package http compares it so too
				panic(cause)
			}
		}()
		return h.pass(w, r.WithContext(ctx), app)
	})
	if brokeOff {
		panic(http.ErrAbortHandler)
	}
	return err
}

func (h Handler) pass(w http.ResponseWriter, r *http.Request, app *runs.App) error {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	waiting := ctx
	if navigates(r) {
		var stop func()
		waiting, stop = context.WithTimeoutCause(ctx, patience, errStarting)
		defer stop()
	}
	transport, err := app.Await(waiting)
	switch {
	case errors.Is(err, errStarting):
		w.Header().Set("Refresh", "0")
		show(w, http.StatusServiceUnavailable, "The preview is starting. This page loads it as soon as it listens.\n"+logOf(app))
		return nil
	case err != nil && app.Failure() != nil:
		show(w, http.StatusBadGateway, "The preview has failed. Load this page again to start it anew.\n\n"+report(err)+logOf(app))
		if fault.KindOf(err) == fault.Internal {
			h.Log.Error("a preview failed", "error", err)
		}
		return nil
	case err != nil:
		return err
	}
	defer context.AfterFunc(app.Lifetime(), func() { cancel(nil) })()
	w.Header().Del("X-Content-Type-Options") // that is for the app to choose
	relay.Through(httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", "app"
			if p.SetXForwarded(); h.Previews.Domain.Secure() { // TLS may have ended at a proxy in front of the forge
				p.Out.Header.Set("X-Forwarded-Proto", "https")
			}
			hideCookies(p.Out.Header)
			if strings.Contains(p.In.Referer(), previews.SignInPath) {
				p.Out.Header.Del("Referer")
			}
		},
		ModifyResponse: func(answer *http.Response) error {
			confineAnswer(answer.Header)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			if r.Header.Get("Upgrade") != "" && ctx.Err() != nil {
				return // the connection may be the proxy's by now
			}
			show(w, http.StatusBadGateway, "The preview's app gave no answer. Load this page again.\n"+logOf(app))
		},
	}, w, r.WithContext(ctx))
	return nil
}

func report(err error) string {
	var message strings.Builder
	command.Report(&message, err)
	return message.String()
}

func logOf(app *runs.App) string {
	if log := app.Log(); log != "" {
		return "\nIts log:\n\n" + text.Block(log)
	}
	return "\nIt has printed nothing.\n"
}

// show answers in the forge's own words. They are plain text, since a log is the app's.
func show(w http.ResponseWriter, status int, message string) {
	h := w.Header()
	confineAnswer(h)
	h.Set("Content-Type", "text/plain; charset=utf-8")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Length", fmt.Sprint(len(message)))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, message) // fails only if the client has gone
}
