package forge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/describe"
	"github.com/bailey-forge/bailey/forge/internal/fair"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

func (f *Forge) startHTTP() {
	timeout := f.config.Limits.ClientTimeout
	var listener net.Listener = &httpListener{f.httpListener, timeout, fair.NewCrowd(f.config.Limits.Connections), fair.NewCrowd(maxLaden)}
	if f.certificate != nil {
		// HTTP/2 is not offered: the limits on slow clients count on one request for each connection.
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: f.certificate.current, NextProtos: []string{"http/1.1"}})
	}
	f.http = &http.Server{
		Handler: f.admit(f.routes()), ReadHeaderTimeout: headerTime, IdleTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(f.config.Log.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, visitKey{}, visit{conn: connOf(c)})
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			trackConn(c, state)
			// Closing the server does not wait for its handlers, and the forge's state must outlast them.
			switch state {
			case http.StateNew:
				f.serving.Add(1)
			case http.StateClosed, http.StateHijacked:
				f.serving.Done()
			}
		},
	}
	f.serve(func() error { return f.http.Serve(listener) })
}

// admit prepares every request.
func (f *Forge) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := r.Context().Value(visitKey{}).(visit)
		v.reading = r.Method == http.MethodGet
		r = r.WithContext(context.WithValue(r.Context(), visitKey{}, v))
		if r.Body != http.NoBody {
			body := &movingBody{ReadCloser: r.Body, conn: v.conn}
			body.extend()
			r.Body = body
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(weighedAnswer{w, v.conn}, r)
	})
}

// routes must start with no word that can start a repository's name: see accounts.RepoName.
func (f *Forge) routes() http.Handler {
	e := echo.New()
	handle := func(path string, handler http.HandlerFunc) {
		e.Any(path, func(c echo.Context) error {
			c.Response().Header().Set("Cache-Control", "no-store")
			handler(c.Response().Writer, c.Request())
			return nil
		})
	}
	handle("/healthz", f.serveHealth)
	handle("/metrics", f.serveMetrics)
	handle("/mcp", f.serveMCP)
	handle(describe.Prefix+"openapi.json", f.openAPI())
	handle(core.HookPrefix+"*", f.serveHook)
	handle("/api", f.serveAPI)
	handle("/api/*", f.serveAPI)
	if f.sso != nil {
		handle(ssoPath, f.startSSO)
		handle(ssoCallbackPath, f.finishSSO)
	}
	for _, repo := range []string{"/:first", "/:first/:second"} {
		e.GET(repo+"/info/refs", f.gitHandler(""))
		e.POST(repo+"/"+uploadPack, f.gitHandler(uploadPack))
		e.POST(repo+"/"+receivePack, f.gitHandler(receivePack))
		f.lfsRoutes(e, repo)
	}
	pages := http.NotFoundHandler()
	if f.config.Pages != nil {
		pages = f.config.Pages(f)
	}
	e.Any("/*", func(c echo.Context) error {
		pages.ServeHTTP(c.Response().Writer, c.Request())
		return nil
	})
	return e
}

func (f *Forge) serveHealth(w http.ResponseWriter, r *http.Request) {
	if _, err := f.core.Accounts.Actors.HasActors(r.Context()); err != nil {
		f.config.Log.Error("cannot read the accounts", "error", err)
		http.Error(w, "the forge cannot read its accounts", http.StatusServiceUnavailable)
		return
	}
	if err := f.core.CheckDisk(); err != nil {
		f.config.Log.Error("cannot write to the disk", "error", err)
		http.Error(w, fault.CauseOf(cmp.Or(disk.Explain(err), errors.New("the forge cannot write to its disk"))), http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

var errNoToken = unauthenticated{fault.New(fault.Denied, "this needs a token").
	Hint("make one with `bailey token create NAME`, and send the header Authorization: Bearer TOKEN")}

// bearer is the request's token. No cookie or password is taken, so a browser cannot be tricked into sending one.
func (f *Forge) bearer(r *http.Request) (core.Credential, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoToken
	}
	return f.core.TokenCredential(accounts.APIToken, token), nil
}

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

// statusOf also sets the headers that go with the status. scheme is how to authenticate.
func statusOf(w http.ResponseWriter, scheme string, err error) int {
	status, _ := Explain(err)
	if errors.As(err, new(unauthenticated)) {
		w.Header().Set("WWW-Authenticate", scheme+` realm="Bailey"`)
		return http.StatusUnauthorized
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close") // or package http would wait for the rest of the body
	}
	return status
}

// refuseInText is in the form that git shows behind "remote:".
func refuseInText(w http.ResponseWriter, status int, err error) {
	var message strings.Builder
	command.Report(&message, err)
	http.Error(w, strings.TrimSuffix(jailer.Mask(message.String()), "\n"), status)
}
