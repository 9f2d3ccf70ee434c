// Package httpd is the forge's HTTP server, and what its handlers share.
//
// It bounds what slow and idle clients can hold. The routes come from the packages that serve them.
package httpd

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/fair"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/labstack/echo/v4"
)

// Config is what a [Server] is made from.
type Config struct {
	Handler     http.Handler
	Certificate *Certificate // nil serves plain HTTP
	Connections int
	Timeout     time.Duration // how long a client may stand still
	Log         *slog.Logger
}

// Server serves one listener.
type Server struct {
	config Config
	http   *http.Server
	conns  sync.WaitGroup
}

type connKey struct{}

// New returns a server that does not listen yet.
func New(config Config) *Server {
	s := &Server{config: config}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.handle), ReadHeaderTimeout: headerTime, IdleTimeout: config.Timeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, connOf(c))
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			connOf(c).track(state)
			switch state {
			case http.StateNew:
				s.conns.Add(1)
			case http.StateClosed, http.StateHijacked:
				s.conns.Done()
			}
		},
	}
	return s
}

// Serve returns nil after [Server.Shutdown].
func (s *Server) Serve(l net.Listener) error {
	l = &listener{l, s.config.Timeout, fair.NewConnLimit(s.config.Connections), fair.NewConnLimit(maxHeavy)}
	if c := s.config.Certificate; c != nil {
		// HTTP/2 is not offered, since the limits on slow clients count on one request for each connection.
		l = tls.NewListener(l, &tls.Config{GetCertificate: c.current, NextProtos: []string{"http/1.1"}})
	}
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown lets requests finish until ctx ends, and then cuts them off. It returns after the last handler has.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	if err != nil {
		s.http.Close()
	}
	s.conns.Wait()
	return err
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connKey{}).(*conn)
	r = r.WithContext(dispatch.WithRequest(r.Context(), dispatch.Request{Origin: c.origin, Quiet: r.Method == http.MethodGet, Attach: c.attach}))
	if r.Body != http.NoBody {
		body := &timedBody{ReadCloser: r.Body, conn: c}
		body.extend()
		r.Body = body
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.config.Handler.ServeHTTP(countedWriter{w, c}, r)
}

// Route serves a path for all methods, and keeps its answers out of caches.
// A path must start with no word that can start a repository's name: see accounts.RepoName.
func Route(e *echo.Echo, path string, handler http.HandlerFunc) {
	e.Any(path, func(c echo.Context) error {
		c.Response().Header().Set("Cache-Control", "no-store")
		handler(c.Response().Writer, c.Request())
		return nil
	})
}

// Fallback serves every path that has no route.
func Fallback(e *echo.Echo, handler http.Handler) {
	e.Any("/*", func(c echo.Context) error {
		handler.ServeHTTP(c.Response().Writer, c.Request())
		return nil
	})
}

var errNoToken = dispatch.Unauthenticated{Err: fault.New(fault.Denied, "this needs a token").
	Hint("make one with `bailey token create NAME`, and send the header Authorization: Bearer TOKEN")}

// Bearer is the request's token. No cookie or password is taken, so a browser cannot be tricked into sending one.
func Bearer(credentials host.Credentials, r *http.Request) (host.Credential, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoToken
	}
	return credentials.TokenCredential(accounts.APIToken, token), nil
}
