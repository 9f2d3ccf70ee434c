package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

// form returns a field of the posted form. Browsers send its line breaks as CRLF.
func (v *visit) form(name string) string {
	return strings.ReplaceAll(v.request.PostForm.Get(name), "\r\n", "\n")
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

// number returns a whole number from the query, or 0.
func (v *visit) number(name string) int {
	n, err := strconv.ParseUint(v.query(name), 10, 24)
	if err != nil {
		return 0
	}
	return int(n)
}

// filter returns a parameter of the query that someone typed.
func (v *visit) filter(name string) string { return strings.TrimSpace(v.query(name)) }

// Asked is a parameter of this page's query.
func (f *frame) Asked(name string) string { return f.visit.query(name) }

// choice returns a parameter of the query for which "all" means none.
func (v *visit) choice(name string) string {
	if value := v.query(name); value != "all" {
		return value
	}
	return ""
}

// act runs an operation for a form, and returns to the form's page.
func act[In, Out any](v *visit, op api.Op[In, Out], in In, message string) error {
	if _, err := call(v, op, in); err != nil {
		return err
	}
	return v.done(v.back(), message)
}

// done ends a form that has worked: the browser goes to a page, which shows the message once.
func (v *visit) done(path, message string) error {
	if message != "" {
		v.setFlash(flashCookie, message)
	}
	return v.echo.Redirect(http.StatusSeeOther, path)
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
