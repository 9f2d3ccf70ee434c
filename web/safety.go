package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// maxFormSize lets a pasted megabyte, however it is escaped, come back to its author with the refusal.
const maxFormSize = 8 << 20

// The hidden fields of every form.
const (
	tokenField = "csrf"
	backField  = "back"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func setSafetyHeaders(h http.Header, secure bool) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "private, no-cache")
	if secure { // over plain HTTP a browser ignores these, and complains
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

// allowOutsideImages lets this one page load images from any host.
func (v *visit) allowOutsideImages() {
	v.response.Header().Set("Content-Security-Policy", strings.Replace(contentPolicy, "img-src ", "img-src https: http: ", 1))
}

func readForm(v *visit) error {
	r := v.request
	r.Body = http.MaxBytesReader(v.response.Writer, r.Body, maxFormSize)
	if err := r.ParseForm(); err != nil {
		return fault.New(fault.Limit, "the form is larger than %d MiB, or did not arrive whole", maxFormSize>>20).
			Hint("your browser's Back button brings back what you typed")
	}
	return nil
}

// checkOrigin trusts the browser's headers about which site a form came from. That also stops a page on
// another port of this host, which SameSite cookies would not.
func checkOrigin(v *visit) error {
	if v.site.origins.Check(v.request) != nil {
		return fault.New(fault.Denied, "this form was sent from another site, so nothing was done").
			Hint("use the forge's own page at %s; behind a proxy, start the forge with `--url`", v.site.forge.HTTPURL)
	}
	return nil
}

// formToken proves that a page was made for this session, without giving the session's token away.
func (v *visit) formToken() string {
	mac := hmac.New(sha256.New, []byte(v.token))
	mac.Write([]byte("bailey form"))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func checkFormToken(v *visit) error {
	if !hmac.Equal([]byte(v.form(tokenField)), []byte(v.formToken())) {
		return fault.New(fault.Denied, "this form is from an earlier sign-in, so nothing was done").
			Hint("you are now signed in as %s: check the form, and send it again", v.session.Actor.Name)
	}
	return nil
}
