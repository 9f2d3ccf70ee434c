package web

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/templates"
)

// visit is one request, and who makes it.
type visit struct {
	echo     echo.Context
	request  *http.Request
	response *echo.Response

	site    *site
	url     *url.URL // as it was asked for
	version string   // of the forge, from before anything was read

	session   session.Session
	token     string // from the session's cookie
	signedOut error  // why that token is no longer good

	repoName string // as it was typed
	repo     api.Repo
	found    map[any]bool // what [finds] has learned, by input

	warnings *notice.List // of the operations that it has called
}

type visitKey struct{}

func visitOf(c echo.Context) *visit {
	v := c.Request().Context().Value(visitKey{}).(*visit)
	if v.echo == nil {
		v.echo, v.request, v.response = c, c.Request(), c.Response()
		v.version, _ = v.site.changes.now()
		v.token = v.site.cookies.get(c, sessionCookie)
		v.session, v.signedOut = v.site.forge.Find(v.ctx(), v.token)
	}
	return v
}

// call runs an operation as the visitor.
func call[In, Out any](v *visit, op api.Op[In, Out], in In) (Out, error) {
	return session.Call(v.ctx(), v.session, op, in)
}

// optional calls an operation that may be slow, for a part that a page can do without.
func optional[In, Out any](v *visit, limit time.Duration, op api.Op[In, Out], in In) (out Out, ok bool) {
	ctx, cancel := context.WithTimeout(v.ctx(), limit)
	defer cancel()
	out, err := session.Call(ctx, v.session, op, in)
	return out, err == nil
}

func (v *visit) ctx() context.Context { return v.request.Context() }

// param returns a part of the path, and query a parameter of the query.
func (v *visit) param(name string) string { return v.echo.Param(name) }
func (v *visit) query(name string) string { return v.echo.QueryParam(name) }

func (v *visit) signedIn() bool { return v.session.Actor.Name != "" }

func (v *visit) inRepo() api.InRepo { return api.InRepo{Repo: v.repo.Name} }

func findRepo(v *visit) error {
	if v.repoName == "" {
		return nil
	}
	found, err := call(v, api.RepoShowOp, api.RepoShow{InRepo: api.InRepo{Repo: v.repoName}, Brief: true})
	v.repo = found.Repo
	return err
}

// view is a page of package templates, and what it shows.
type view struct {
	page   string
	title  string
	tab    string // to mark as current
	status int    // if not 200
	data   any
}

// render writes a whole page.
func (v *visit) render(w view) error {
	f := v.frame(w)
	f.Flash, f.FlashWarning = v.takeFlash(flashCookie), v.takeFlash(warningCookie)
	return v.write(w, templates.Layout, f)
}

// fragment writes one definition, for a script to put into a page.
func (v *visit) fragment(w view, definition string) error { return v.write(w, definition, v.frame(w)) }

func (v *visit) write(w view, definition string, f *frame) error {
	var page bytes.Buffer
	if err := templates.Render(&page, w.page, definition, f); err != nil {
		slog.ErrorContext(v.ctx(), "cannot render a page", "page", w.page, "error", err)
		return err
	}
	v.response.Header().Set("Content-Length", strconv.Itoa(page.Len()))
	return v.echo.HTMLBlob(max(w.status, http.StatusOK), page.Bytes())
}

// repoURL is the path of a repository or, given more, of one of its pages. A part may hold slashes.
func repoURL(repo string, parts ...string) string {
	path := "/" + repo
	if len(parts) > 0 {
		path += "/-/" + strings.TrimSuffix(strings.Join(parts, "/"), "/")
	}
	return (&url.URL{Path: path}).EscapedPath()
}
