package forge

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
)

const maxDiscarded = 4 << 30 // of a push that has been refused

// errSignInForGit is all that an anonymous client learns of a repository that is private or missing.
var errSignInForGit = unauthenticated{fault.New(fault.Denied, "sign in to push, or to read a repository that is not public").
	Hint("give any user name, and as the password a token from `bailey token create NAME`")}

// gitHandler speaks the smart protocol of gitprotocol-http(5). Without a service, it advertises the one that is asked for.
func (f *Forge) gitHandler(service string) echo.HandlerFunc {
	return func(c echo.Context) error {
		w, r := c.Response().Writer, c.Request()
		w.Header().Set("Cache-Control", "no-store")
		exchange := gitExchange{forge: f, r: r, service: cmp.Or(service, c.QueryParam("service")), out: &flushing{w: w}}
		repo := strings.TrimSuffix(strings.TrimSuffix(r.URL.Path, "/info/refs"), "/"+service)
		if err := exchange.serve(repo); err != nil && !exchange.out.began {
			refuseInText(w, statusOf(w, "Basic", err), err)
		}
		return nil
	}
}

// gitCredential takes the token from the password or, as in https://TOKEN@HOST, from the user name.
func (f *Forge) gitCredential(r *http.Request) core.Credential {
	if user, password, ok := r.BasicAuth(); ok && user+password != "" {
		return f.core.TokenCredential(accounts.APIToken, cmp.Or(password, user))
	}
	if credential, err := f.bearer(r); err == nil {
		return credential
	}
	return core.Anonymous
}

type gitExchange struct {
	forge   *Forge
	r       *http.Request
	service string
	out     *flushing
}

func (g gitExchange) serve(repo string) error {
	permission, served := gitPermissions[g.service]
	if !served {
		return fault.New(fault.Denied, "the forge speaks only git's smart HTTP protocol").Hint("use git 2.18 or later, without GIT_SMART_HTTP=0")
	}
	return g.forge.attend(g.r.Context(), g.forge.gitCredential(g.r), g.service, func(ctx context.Context, call ops.Call) error {
		err := call.Authorize(ctx, core.Need{Permission: permission, Repo: repo})
		switch kind := fault.KindOf(err); {
		case call.Account.Name == "" && (kind == fault.Denied || kind == fault.NotFound):
			return errSignInForGit
		case err != nil:
			return err
		case g.r.Method == http.MethodGet:
			return g.advertise(call.Repo)
		}
		return g.answer(ctx, call.Call)
	})
}

func (g gitExchange) version() int { return gitwire.Version(g.r.Header.Get("Git-Protocol")) }

func (g gitExchange) mediaType(part string) string { return "application/x-" + g.service + "-" + part }

func (g gitExchange) advertise(repo *core.Repo) error {
	g.out.first = func() { gitwire.BeginAdvertisement(g.out.w, g.service, g.version()) }
	if g.service == receivePack {
		return gitwire.AdvertisePush(g.out, repo.Git)
	}
	return gitwire.AdvertiseFetch(g.out, repo.Git, g.version())
}

func (g gitExchange) answer(ctx context.Context, call *core.Call) error {
	// A page on another site cannot send this type, so a password that a browser remembers is of no use to it.
	if want := g.mediaType("request"); g.r.Header.Get("Content-Type") != want {
		return fault.New(fault.Invalid, "the request's Content-Type is not %s", want).Hint("use git as the client")
	}
	body, err := gitwire.RequestBody(g.r)
	if err != nil {
		return err
	}
	g.out.w.Header().Set("Content-Type", g.mediaType("result"))
	// Git reads no answer until it has sent everything, and package http reads no more once it has answered.
	g.out.first = func() { _, _ = io.CopyN(io.Discard, g.r.Body, maxDiscarded) }
	if g.service == receivePack {
		return g.forge.lanes.transfer(ctx, body, func(in io.Reader) error { return g.forge.receivePush(ctx, call, in, g.out, io.Discard) })
	}
	request, err := gitwire.ReadFetchRequest(kept(ctx, fromClient(ctx, body)))
	if err != nil {
		return err
	}
	return g.forge.lanes.transfer(ctx, request, func(in io.Reader) error {
		return gitwire.Fetch(ctx, call.Repo.Git, g.version(), true, in, toClient(ctx, g.out))
	})
}
