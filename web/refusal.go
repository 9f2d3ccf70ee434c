package web

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/templates"
	"github.com/bailey-forge/bailey/web/internal/refill"
)

// refusalNotice is what the part "refusal" shows.
type refusalNotice struct {
	Fault    *fault.Error
	Back     string
	Withheld bool    // a secret was not put back into its field
	Stranded []field // text that has no field to go back to
}

// showRefusal answers a refused form with the page that it was on, filled in as it was sent, and with the refusal at the field
// that is wrong. So no handler or template has to take care of that. It is false if that page cannot be shown.
func (v *visit) showRefusal(status int, refusal *fault.Error) bool {
	if !isLocalPath(v.form(backField)) || !v.signedIn() || v.wantsPart() {
		return false
	}
	notice, sent := refusalNotice{Fault: refusal, Back: v.back()}, maps.Clone(v.request.PostForm)
	if status == http.StatusConflict && v.form("head") != "" && v.form("path") == "" {
		moveToLatest(v, &notice, sent)
	}
	page, err := refill.Parse(v.renderPage(notice.Back))
	if err != nil {
		return false
	}
	for _, renewed := range []string{tokenField, backField, "shown"} {
		sent[renewed] = nil
	}
	form := page.Form(v.url.Path, sent)
	wrong := withholdSecrets(sent, &notice)
	if form == nil {
		notice.Stranded = proseOf(sent)
	} else {
		form.Fill(sent)
		if blamed := form.Blame(notice.Fault); blamed != "" {
			wrong = blamed
		}
		notice.Fault = form.Reword(notice.Fault)
	}
	var markup bytes.Buffer
	if templates.Render(&markup, "failure", "refusal", notice) != nil {
		return false
	}
	// A conflict that is no field's fault is about the state of things, which the top of the page shows.
	if wrong == "" && notice.Fault.Kind == fault.Conflict {
		form = nil
	}
	whole, err := page.WithNotice(&markup, form, wrong)
	if err != nil {
		return false
	}
	_ = v.echo.HTMLBlob(status, whole) // only a reader who has gone makes it fail
	return true
}

// withholdSecrets takes what must not be shown again out of a form. It returns a field that should not have held a secret, if there is one.
func withholdSecrets(sent url.Values, notice *refusalNotice) (misplaced string) {
	for name, values := range sent {
		sent[name] = slices.Clone(values)
		for i, value := range values {
			if f := (field{name, value}); value != "" && f.isSecret() {
				sent[name][i], notice.Withheld = f.withoutSecret(), true
				if !f.isCredential() {
					misplaced = name
				}
			}
		}
	}
	return misplaced
}

func proseOf(sent url.Values) (prose []field) {
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		if f := (field{name, sent.Get(name)}); f.Value != "" && f.isProse() {
			prose = append(prose, f)
		}
	}
	return prose
}

// renderPage returns the page at an address as the visitor would get it now, or nothing if that is no page.
func (v *visit) renderPage(address string) []byte {
	ctx, cancel := context.WithCancel(v.ctx())
	defer cancel()
	request := v.request.Clone(ctx)
	request.Method, request.Body, request.Form, request.PostForm = http.MethodGet, http.NoBody, nil, nil
	request.URL, _ = url.ParseRequestURI(address) // which has been checked
	answer := &pageRecorder{header: http.Header{}, stop: cancel}
	v.site.ServeHTTP(answer, request)
	if answer.isPage {
		v.response.Header().Set("Content-Security-Policy", answer.header.Get("Content-Security-Policy"))
	}
	return answer.body.Bytes()
}

// pageRecorder keeps a page, and ends any other answer, such as a download or a stream, at its start.
type pageRecorder struct {
	header http.Header
	body   bytes.Buffer
	isPage bool
	stop   context.CancelFunc
}

func (r *pageRecorder) Header() http.Header { return r.header }
func (r *pageRecorder) Flush()              {}

func (r *pageRecorder) WriteHeader(status int) {
	if r.isPage = status == http.StatusOK && r.header.Get("Content-Type") == echo.MIMETextHTMLCharsetUTF8 && r.header.Get("Content-Disposition") == ""; !r.isPage {
		r.stop()
	}
}

func (r *pageRecorder) Write(p []byte) (int, error) {
	if !r.isPage {
		return 0, http.ErrBodyNotAllowed
	}
	return r.body.Write(p)
}
