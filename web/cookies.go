package web

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	sessionCookie = "session"
	flashCookie   = "flash"
	warningCookie = "warning" // a flash about something that did not work

	maxFlash  = 330 // characters, so that a cookie can hold them escaped
	flashLife = time.Minute
)

// cookies names and guards a forge's cookies.
type cookies struct {
	prefix string
	secure bool
}

func cookiesFor(public *url.URL) cookies {
	c := cookies{prefix: "bailey_", secure: public.Scheme == "https"}
	if port := public.Port(); port != "" { // all ports of a host share their cookies
		c.prefix += port + "_"
	}
	if c.secure {
		c.prefix = "__Host-" + c.prefix
	}
	return c
}

func (c cookies) get(from echo.Context, name string) string {
	cookie, err := from.Cookie(c.prefix + name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (c cookies) set(to echo.Context, name, value string, life time.Duration) {
	to.SetCookie(&http.Cookie{Name: c.prefix + name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: c.secure, SameSite: http.SameSiteLaxMode})
}

func (c cookies) clear(to echo.Context, name string) { c.set(to, name, "", -time.Second) }

func (v *visit) setFlash(cookie, message string) {
	if runes := []rune(message); len(runes) > maxFlash {
		message = string(runes[:maxFlash]) + "…"
	}
	v.site.cookies.set(v.echo, cookie, url.QueryEscape(message), flashLife)
}

func (v *visit) takeFlash(cookie string) string {
	escaped := v.site.cookies.get(v.echo, cookie)
	if escaped == "" || v.refreshing() {
		return ""
	}
	v.site.cookies.clear(v.echo, cookie)
	message, _ := url.QueryUnescape(escaped)
	return message
}
