package web

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge"
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/templates"
)

// visit is one request, and who makes it.
type visit struct {
	echo.Context
	site    *site
	url     *url.URL // as it was asked for
	version string   // of the forge, from before anything was read

	session   forge.Session
	token     string // from the session's cookie
	signedOut error  // why that token is no longer good

	repoName string // as it was typed
	repo     api.Repo
}

type visitKey struct{}

func visitOf(c echo.Context) *visit {
	v := c.Request().Context().Value(visitKey{}).(*visit)
	if v.Context == nil {
		v.Context = c
		v.version, _ = v.site.changes.now()
		v.token = v.site.cookies.get(c, sessionCookie)
		v.session, v.signedOut = v.site.forge.Session(v.ctx(), v.token)
	}
	return v
}

// call runs an operation as the visitor.
func call[Out any](v *visit, operation string, in any) (Out, error) {
	return forge.Call[Out](v.ctx(), v.session, operation, in)
}

func (v *visit) ctx() context.Context { return v.Request().Context() }

func (v *visit) signedIn() bool { return v.session.Actor.Name != "" }

func (v *visit) inRepo() api.InRepo { return api.InRepo{Repo: v.repo.Name} }

func (v *visit) findRepo() error {
	if v.repoName == "" {
		return nil
	}
	found, err := call[api.RepoDetail](v, "repo show", api.RepoShow{InRepo: api.InRepo{Repo: v.repoName}, Brief: true})
	v.repo = found.Repo
	return err
}

// form returns a field of the posted form. Browsers send its line breaks as CRLF.
func (v *visit) form(name string) string {
	return strings.ReplaceAll(v.Request().PostForm.Get(name), "\r\n", "\n")
}

// number returns a whole number from the query, or 0.
func (v *visit) number(name string) int {
	n, err := strconv.ParseUint(v.QueryParam(name), 10, 24)
	if err != nil {
		return 0
	}
	return int(n)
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
	f.Flash = v.takeFlash()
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
	v.Response().Header().Set("Content-Length", strconv.Itoa(page.Len()))
	return v.HTMLBlob(max(w.status, http.StatusOK), page.Bytes())
}

// done ends a form that has worked: the browser goes to a page, which shows the message once.
func (v *visit) done(path, message string) error {
	if message != "" {
		v.setFlash(message)
	}
	return v.Redirect(http.StatusSeeOther, path)
}

// back is the page that a form was sent from.
func (v *visit) back() string {
	if path := v.form(backField); isLocalPath(path) {
		return path
	}
	return repoURL(v.repo.Name)
}

// isLocalPath rules out what a browser would take for another host, such as //host and /\host.
func isLocalPath(path string) bool {
	_, err := url.ParseRequestURI(path)
	return err == nil && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") && !strings.HasPrefix(path, `/\`)
}

// repoURL is the path of a repository or, given more, of one of its pages. A part may hold slashes.
func repoURL(repo string, parts ...string) string {
	path := "/" + repo
	if len(parts) > 0 {
		path += "/-/" + strings.TrimSuffix(strings.Join(parts, "/"), "/")
	}
	return (&url.URL{Path: path}).EscapedPath()
}

// act runs an operation for a form, and returns to the form's page.
func (v *visit) act(operation string, in any, message string) error {
	if _, err := call[any](v, operation, in); err != nil {
		return err
	}
	return v.done(v.back(), message)
}

// word returns a field that holds a name, without the spaces that typing and pasting leave around it.
func (v *visit) word(name string) string { return strings.TrimSpace(v.form(name)) }

// duration reads a field such as 7d. An empty one is zero.
func (v *visit) duration(name string) (d api.Duration, err error) {
	if err := d.UnmarshalText([]byte(v.word(name))); err != nil {
		return 0, fault.New(fault.Invalid, "%s: %v", name, err).Hint("correct it, and send the form again")
	}
	return d, nil
}
