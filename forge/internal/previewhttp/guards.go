package previewhttp

import (
	"net/http"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	// forgeCookies starts the names of the forge's cookies, and of signInCookie.
	forgeCookies = "bailey_"
	signInCookie = forgeCookies + "preview"
	// hostOnly starts the name of a cookie that browsers let no other host set.
	hostOnly = "__Host-"
)

// navigates reports whether a browser is loading a page into a tab, which shows it to nobody but its user.
func navigates(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

// checkSender refuses what another page has sent. Previews under one domain are one site, so cookies alone would not.
func checkSender(r *http.Request, secure bool) error {
	if r.Header.Get("Service-Worker") != "" {
		// It would see each later sign-in link, and go on serving after a new head or a lost right.
		return fault.New(fault.Denied, "a preview cannot have a service worker").Hint("let the app work without one")
	}
	own := "http://" + r.Host
	if secure {
		own = "https://" + r.Host
	}
	switch site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin"); {
	case site == "same-origin", site == "none", navigates(r):
		return nil
	case site == "" && (origin == "" || strings.EqualFold(origin, own)): // a WebSocket, plain HTTP, or no browser
		return nil
	}
	return fault.New(fault.Denied, "a preview takes requests only from its own pages").Hint("open it in a tab of its own")
}

// isForgeCookie takes NAME=VALUE. A browser sends a cookie that has no name as its value alone.
func isForgeCookie(pair string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.TrimLeft(pair, " \t="), hostOnly), forgeCookies)
}

// hideCookies leaves in a request only the app's own cookies, as they were written.
func hideCookies(h http.Header) {
	pairs := slices.DeleteFunc(strings.Split(strings.Join(h.Values("Cookie"), "; "), ";"), isForgeCookie)
	// To a browser, any other white space is part of a name. Trimming it would turn a cookie that a neighbour may set into one that starts with hostOnly.
	if kept := strings.Trim(strings.Join(pairs, ";"), " \t"); kept != "" {
		h.Set("Cookie", kept)
	} else {
		h.Del("Cookie")
	}
}

// confineAnswer keeps an answer's effects to the preview's own host, and its content from other pages and from shared caches.
func confineAnswer(h http.Header) {
	cookies := slices.DeleteFunc(h.Values("Set-Cookie"), isForgeCookie)
	h.Del("Set-Cookie")
	for _, cookie := range cookies {
		parts := strings.Split(cookie, ";")
		attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
			name, _, _ := strings.Cut(attribute, "=")
			return strings.EqualFold(strings.TrimSpace(name), "domain")
		})
		h.Add("Set-Cookie", strings.Join(parts[:1+len(attributes)], ";"))
	}
	h.Del("Clear-Site-Data") // which reaches the cookies of the whole site
	h.Add("Content-Security-Policy", "frame-ancestors 'self'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Origin-Agent-Cluster", "?1") // or two previews could join through document.domain
	if !strings.Contains(strings.Join(h.Values("Cache-Control"), ","), "no-store") {
		h.Set("Cache-Control", "private, no-cache")
	}
}
