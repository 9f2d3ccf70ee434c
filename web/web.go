// Package web is the forge in a browser.
//
// A handler calls operations as its visitor, exactly as the command line does, and passes what they
// return to a page of package templates. It checks no permission and opens no repository itself.
package web

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/notice"
)

// Config is an operator's choices about the pages.
type Config struct {
	// NoOutsideImages makes each image from another host a link, so that no page loads anything from elsewhere.
	NoOutsideImages bool
}

type site struct {
	config  Config
	forge   *session.Manager
	cookies cookies
	origins *http.CrossOriginProtection
	changes *changes

	// A repository's name has one or two segments, which no route pattern can express. So its pages have a
	// router of their own, which sees only what follows /REPO/-.
	top, repo *echo.Echo
}

// New returns the pages of a forge. It fits the field Pages of the forge's Config.
func (c *Config) New(f *session.Manager) http.Handler {
	public, _ := url.Parse(f.HTTPURL) // the forge has checked it
	s := &site{config: *c, forge: f, cookies: cookiesFor(public), origins: http.NewCrossOriginProtection(), changes: newChanges(f.Changed),
		top: newRouter(), repo: newRouter()}
	_ = s.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	s.top.Match(reading, "/static/:version/:name", serveAsset)
	s.top.Match(reading, "/robots.txt", func(c echo.Context) error { return c.String(http.StatusOK, "User-agent: *\nDisallow: /\n") })
	for _, add := range areas {
		add(routes{s.top}, routes{s.repo})
	}
	return s
}

func newRouter() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = func(err error, c echo.Context) { visitOf(c).fail(err) }
	return e
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSafetyHeaders(w.Header(), s.cookies.secure)
	v := &visit{site: s, url: r.URL}
	router, route := s.top, r.URL.Path
	if repo, rest, ok := splitRepoPath(route); ok {
		v.repoName, router, route = repo, s.repo, rest
	}
	ctx, warnings := notice.Collect(r.Context())
	v.warnings = warnings
	r = r.WithContext(context.WithValue(ctx, visitKey{}, v))
	r.URL = &url.URL{Path: route, RawQuery: r.URL.RawQuery} // with no RawPath, Echo's parameters come decoded
	router.ServeHTTP(w, r)
}

// splitRepoPath reads /REPO and /REPO/-/REST.
func splitRepoPath(path string) (repo, rest string, ok bool) {
	repo, rest, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/-/")
	repo = strings.TrimSuffix(repo, "/")
	switch first, _, _ := strings.Cut(repo, "/"); first {
	case "", "-", "static", "login", "logout", "settings", "robots.txt", "favicon.ico":
		return "", "", false
	}
	return repo, "/" + strings.TrimSuffix(rest, "/"), strings.Count(repo, "/") <= 1
}
