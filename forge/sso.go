package forge

import (
	"context"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/sso"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	ssoPath         = "/login/sso"
	ssoCallbackPath = ssoPath + "/callback"
)

// OIDCConfig turns on single sign-on for the web pages.
type OIDCConfig struct{ Issuer, ClientID, ClientSecret string }

// newProvider returns nil if single sign-on is off.
func (f *Forge) newProvider() (*sso.Provider, error) {
	config := f.config.OIDC
	if config == (OIDCConfig{}) {
		return nil, nil
	}
	if config.Issuer == "" || config.ClientID == "" {
		return nil, fault.New(fault.Usage, "single sign-on needs both --oidc-issuer and --oidc-client-id").
			Hint("register the forge with the provider, with the redirect URL %s", f.HTTPURL()+ssoCallbackPath)
	}
	issuer, err := url.Parse(config.Issuer)
	if err != nil || issuer.Scheme != "https" && (issuer.Scheme != "http" || issuer.Hostname() != "localhost" && !net.ParseIP(issuer.Hostname()).IsLoopback()) {
		return nil, fault.New(fault.Usage, "--oidc-issuer is not an HTTPS address").Hint("write it like https://id.example.com; plain HTTP is for loopback only")
	}
	return &sso.Provider{Issuer: config.Issuer, ClientID: config.ClientID, ClientSecret: config.ClientSecret, RedirectURL: f.HTTPURL() + ssoCallbackPath}, nil
}

// SSOPath is where single sign-on starts, or "" if the forge has none.
func (f *Forge) SSOPath() string {
	if f.sso == nil {
		return ""
	}
	return ssoPath
}

// ssoCookie takes the prefix __Host- where it can, so that a neighbouring host cannot plant one.
func (f *Forge) ssoCookie(secret string, maxAge int) *http.Cookie {
	cookie := &http.Cookie{Name: "bailey_sso", Value: secret, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(f.HTTPURL(), "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (f *Forge) startSSO(w http.ResponseWriter, r *http.Request) {
	location, secret, err := f.sso.Start(r.Context())
	if err != nil {
		f.refuseSSO(w, err)
		return
	}
	http.SetCookie(w, f.ssoCookie(secret, int(accounts.LinkLife.Seconds())))
	http.Redirect(w, r, location, http.StatusSeeOther)
}

// finishSSO ends in a login link, so that there is one way to get a session.
func (f *Forge) finishSSO(w http.ResponseWriter, r *http.Request) {
	var secret, code string
	spent := f.ssoCookie("", -1)
	if cookie, err := r.Cookie(spent.Name); err == nil {
		secret = cookie.Value
	}
	http.SetCookie(w, spent)
	subject, err := f.sso.Finish(r.Context(), secret, r.URL.Query())
	if err == nil {
		err = f.attend(r.Context(), f.core.SubjectCredential(subject), "sign-in", func(ctx context.Context, call ops.Call) (err error) {
			_, code, err = call.Mint(ctx, accounts.LoginLink, call.Account.Name, accounts.BySSO, time.Minute)
			return err
		})
	}
	if err != nil {
		f.refuseSSO(w, err)
		return
	}
	// After a redirect the browser would still count as coming from the provider's site, and be asked to confirm.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta http-equiv="refresh" content="0;url=%[1]s"><title>Signing in</title><a href="%[1]s">Continue</a>`,
		html.EscapeString(core.LoginPath+code))
}

func (f *Forge) refuseSSO(w http.ResponseWriter, err error) {
	status, _ := Explain(err)
	if fault.KindOf(err) == fault.Internal {
		f.config.Log.Error("single sign-on failed", "error", causeOf(err))
		status, err = http.StatusBadGateway, fault.New(fault.Internal, "the sign-on provider gave no valid answer").
			Hint("try again, or use `bailey login`; the forge's log has the cause")
	}
	refuseInText(w, status, err)
}
