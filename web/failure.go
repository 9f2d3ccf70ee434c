package web

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

// failure says why a request failed. It serves a form only if that form's own page cannot be shown, as after a login has
// expired. It then holds what was typed, so that nothing is lost.
type failure struct {
	Fault        *fault.Error
	Typed        []field
	Hidden       []field // of no use to the reader
	Withheld     bool    // a secret was left out of Typed
	Action, Back string
	Resend       bool
}

type field struct{ Name, Value string }

// Rows is the height at which the value can be read.
func (f field) Rows() int { return min(2+strings.Count(f.Value, "\n")+len(f.Value)/80, 20) }

func (f field) isProse() bool {
	return strings.ContainsAny(f.Value, " \n") || slices.Contains([]string{"text", "title", "body", "reason"}, f.Name)
}

// isSecret reports whether the value must not be shown again. What was pasted for a public key and is none
// may be a private key in any format, or a part of one.
func (f field) isSecret() bool {
	if f.isCredential() {
		return true
	}
	if f.Name != "key" {
		return jailer.Mask(f.Value) != f.Value
	}
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(f.Value))
	return err != nil || strings.Contains(strings.TrimSpace(f.Value), "\n") || jailer.Mask(f.Value) != f.Value
}

// isCredential reports whether the field is for a secret, which need not look like one.
func (f field) isCredential() bool {
	hasPassword := f.Name == "url" && strings.HasPrefix(strings.ToLower(strings.TrimSpace(f.Value)), "http") && strings.Contains(f.Value, "@")
	return hasPassword || slices.Contains([]string{"token", "token-command", "secret-url"}, f.Name)
}

func (f field) withoutSecret() string {
	if f.Name == "key" || f.isCredential() {
		return ""
	}
	return jailer.Mask(f.Value)
}

var failureTitles = map[int]string{
	http.StatusBadRequest:            "That does not fit",
	http.StatusForbidden:             "Not allowed",
	http.StatusNotFound:              "Not found",
	http.StatusMethodNotAllowed:      "Not found",
	http.StatusConflict:              "That cannot be done now",
	http.StatusRequestEntityTooLarge: "Over a limit",
	http.StatusTooManyRequests:       "Too much at once",
}

func (v *visit) fail(err error) {
	if v.response.Committed {
		return
	}
	status, refusal := session.Explain(err)
	if unrouted, ok := errors.AsType[*echo.HTTPError](err); ok {
		status, refusal = unrouted.Code, fault.New(fault.NotFound, "there is no page at this address").Hint("check the link, or start from the top")
		_ = findRepo(v) // for its tabs, if it exists
	}
	title := failureTitles[status]
	switch {
	case title == "":
		title = "The forge failed"
	case status == http.StatusForbidden && !v.signedIn():
		title = "Sign in first"
	case v.request.Method == http.MethodPost:
		title = "That was not done"
	}
	page := failure{Fault: refusal, Action: v.url.RequestURI(), Back: v.back(), Resend: checkOrigin(v) == nil}
	if page.Resend && v.showRefusal(status, refusal) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(v.request.PostForm)) {
		for _, value := range v.request.PostForm[name] {
			switch f := (field{name, value}); {
			case name == tokenField || name == backField || value == "":
			case f.isSecret():
				page.Typed, page.Withheld = append(page.Typed, field{name, f.withoutSecret()}), true
			case f.isProse():
				page.Typed = append(page.Typed, f)
			default:
				page.Hidden = append(page.Hidden, f)
			}
		}
	}
	if v.render(view{page: "failure", title: title, status: status, data: page}) != nil && !v.response.Committed {
		_ = v.echo.String(status, refusal.Error())
	}
}
