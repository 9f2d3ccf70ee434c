package sso

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/labstack/echo/v4"
)

// Path is where single sign-on starts.
const Path = "/login/sso"

const callbackPath = Path + "/callback"

// Config is the forge's registration with a provider.
type Config struct{ Issuer, ClientID, ClientSecret string }

// New returns nil if single sign-on is off.
func New(config Config, forgeURL string) (*Provider, error) {
	if config == (Config{}) {
		return nil, nil
	}
	if config.Issuer == "" || config.ClientID == "" {
		return nil, fault.New(fault.Usage, "single sign-on needs both --oidc-issuer and --oidc-client-id").
			Hint("register the forge with the provider, with the redirect URL %s", forgeURL+callbackPath)
	}
	issuer, err := url.Parse(config.Issuer)
	if err != nil || issuer.Scheme != "https" && (issuer.Scheme != "http" || issuer.Hostname() != "localhost" && !net.ParseIP(issuer.Hostname()).IsLoopback()) {
		return nil, fault.New(fault.Usage, "--oidc-issuer is not an HTTPS address").Hint("write it like https://id.example.com; plain HTTP is for loopback only")
	}
	return &Provider{config: config, redirectURL: forgeURL + callbackPath}, nil
}

type handler struct {
	provider *Provider
	calls    *dispatch.Dispatcher
	tokens   accounts.TokenStore
	log      *slog.Logger
}

// Routes adds the two halves of a sign-in.
func (p *Provider) Routes(e *echo.Echo, calls *dispatch.Dispatcher, tokens accounts.TokenStore, log *slog.Logger) {
	h := handler{p, calls, tokens, log}
	httpd.Route(e, Path, h.start)
	httpd.Route(e, callbackPath, h.finish)
}

// cookie takes the prefix __Host- where it can, so that a neighbouring host cannot plant one.
func (h handler) cookie(secret string, maxAge int) *http.Cookie {
	cookie := &http.Cookie{Name: "bailey_sso", Value: secret, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(h.provider.redirectURL, "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (h handler) start(w http.ResponseWriter, r *http.Request) {
	location, secret, err := h.provider.start(r.Context())
	if err != nil {
		h.refuse(w, err)
		return
	}
	http.SetCookie(w, h.cookie(secret, int(accounts.LinkLife.Seconds())))
	http.Redirect(w, r, location, http.StatusSeeOther)
}

// finish ends in a login link, so that there is one way to get a session.
func (h handler) finish(w http.ResponseWriter, r *http.Request) {
	var secret, code string
	spent := h.cookie("", -1)
	if cookie, err := r.Cookie(spent.Name); err == nil {
		secret = cookie.Value
	}
	http.SetCookie(w, spent)
	subject, err := h.provider.finish(r.Context(), secret, r.URL.Query())
	if err == nil {
		err = h.calls.Do(r.Context(), h.calls.SubjectCredential(subject), "sign-in", func(ctx context.Context, call *host.Call) (err error) {
			_, code, err = call.Mint(ctx, h.tokens, accounts.LoginLink, call.Account.Name, accounts.BySSO, time.Minute)
			return err
		})
	}
	if err != nil {
		h.refuse(w, err)
		return
	}
	http.Redirect(w, r, host.LoginPath+code, http.StatusSeeOther)
}

func (h handler) refuse(w http.ResponseWriter, err error) {
	status, _ := httpd.Explain(err)
	if fault.KindOf(err) == fault.Internal {
		h.log.Error("single sign-on failed", "error", dispatch.ForLog(err))
		status, err = http.StatusBadGateway, fault.New(fault.Internal, "the sign-on provider gave no valid answer").
			Hint("try again, or use `bailey login`; the forge's log has the cause")
	}
	httpd.RefuseInText(w, status, err)
}
