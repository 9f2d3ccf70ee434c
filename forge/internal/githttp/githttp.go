// Package githttp serves fetches and pushes over git's smart HTTP protocol, gitprotocol-http(5).
package githttp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/gitservice"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/labstack/echo/v4"
)

const maxDiscarded = 4 << 30 // of a push that has been refused

var errSignIn = dispatch.Unauthenticated{Err: fault.New(fault.Denied, "sign in to push, or to read a repository that is not public").
	Hint("give any user name, and as the password a token from `bailey token create NAME`")}

// RepoPaths are the patterns of a repository's name, which has one segment or two.
var RepoPaths = []string{"/:first", "/:first/:second"}

// Routes adds git's routes to each repository.
func Routes(e *echo.Echo, calls *dispatch.Dispatcher, pushes gitservice.Receiver) {
	handler := func(service string) echo.HandlerFunc {
		return func(c echo.Context) error {
			w, r := c.Response().Writer, c.Request()
			w.Header().Set("Cache-Control", "no-store")
			g := exchange{calls: calls, pushes: pushes, r: r, service: cmp.Or(service, c.QueryParam("service")), out: &httpd.Flusher{W: w}}
			repo := strings.TrimSuffix(strings.TrimSuffix(r.URL.Path, "/info/refs"), "/"+service)
			if err := g.serve(repo); err != nil && !g.out.Began {
				httpd.RefuseInText(w, httpd.Status(w, "Basic", err), err)
			}
			return nil
		}
	}
	for _, repo := range RepoPaths {
		e.GET(repo+"/info/refs", handler("")) // the query names the service
		e.POST(repo+"/"+gitwire.UploadPack, handler(gitwire.UploadPack))
		e.POST(repo+"/"+gitwire.ReceivePack, handler(gitwire.ReceivePack))
	}
}

// Authorize asks an anonymous client to sign in, in place of any refusal that would tell whether the repository exists.
func Authorize(ctx context.Context, call *host.Call, permission access.Permission, repo string) error {
	err := call.Authorize(ctx, host.Need{Permission: permission, Repo: repo})
	if kind := fault.KindOf(err); call.Account.Name == "" && (kind == fault.Denied || kind == fault.NotFound) {
		return errSignIn
	}
	return err
}

// Credential takes the token from the password or, as in https://TOKEN@HOST, from the user name.
func Credential(credentials host.Credentials, r *http.Request) host.Credential {
	if user, password, ok := r.BasicAuth(); ok && user+password != "" {
		return credentials.TokenCredential(accounts.APIToken, cmp.Or(password, user))
	}
	if credential, err := httpd.Bearer(credentials, r); err == nil {
		return credential
	}
	return host.Anonymous
}

type exchange struct {
	calls   *dispatch.Dispatcher
	pushes  gitservice.Receiver
	r       *http.Request
	service string
	out     *httpd.Flusher
}

func (g exchange) serve(repo string) error {
	permission, served := gitservice.Permissions[g.service]
	if !served {
		return fault.New(fault.Denied, "the forge speaks only git's smart HTTP protocol").Hint("use git 2.18 or later, without GIT_SMART_HTTP=0")
	}
	return g.calls.Do(g.r.Context(), Credential(g.calls.Credentials, g.r), g.service, func(ctx context.Context, call *host.Call) error {
		if err := Authorize(ctx, call, permission, repo); err != nil {
			return err
		}
		if g.r.Method == http.MethodGet {
			return g.advertise(call.Repo)
		}
		return g.answer(ctx, call)
	})
}

func (g exchange) version() int { return gitwire.Version(g.r.Header.Get("Git-Protocol")) }

func (g exchange) mediaType(part string) string { return "application/x-" + g.service + "-" + part }

func (g exchange) advertise(repo *host.Repo) error {
	g.out.First = func() { gitwire.BeginAdvertisement(g.out.W, g.service, g.version()) }
	if g.service == gitwire.ReceivePack {
		return gitwire.AdvertisePush(g.out, repo.Git)
	}
	return gitwire.AdvertiseFetch(g.out, gitwire.Source{Repo: repo.Git, Protects: repo.Protects}, g.version())
}

func (g exchange) answer(ctx context.Context, call *host.Call) error {
	// A page on another site cannot send this type, so a password that a browser remembers is of no use to it.
	if want := g.mediaType("request"); g.r.Header.Get("Content-Type") != want {
		return fault.New(fault.Invalid, "the request's Content-Type is not %s", want).Hint("use git as the client")
	}
	body, err := gitwire.RequestBody(g.r)
	if err != nil {
		return err
	}
	g.out.W.Header().Set("Content-Type", g.mediaType("result"))
	// Git reads no answer until it has sent everything, and package http reads no more once it has answered.
	g.out.First = func() { _, _ = io.CopyN(io.Discard, g.r.Body, maxDiscarded) }
	if g.service == gitwire.ReceivePack {
		return admission.Transfer(ctx, body, func(in io.Reader) error { return g.pushes.Receive(ctx, call, in, g.out, io.Discard) })
	}
	request, err := gitwire.ReadFetchRequest(admission.InMemory(ctx, admission.FromClient(ctx, body)))
	if err != nil {
		return err
	}
	return admission.Transfer(ctx, request, func(in io.Reader) error {
		return gitwire.Fetch(ctx, gitwire.Source{Repo: call.Repo.Git, Protects: call.Repo.Protects}, g.version(), true, in, admission.ToClient(ctx, g.out))
	})
}
