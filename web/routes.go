package web

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// areas add their routes, each in the file that has its handlers. Paths on repo are relative to /REPO/-, and "/" is /REPO itself.
var areas = []func(top, repo routes){
	modelRoutes, triggerRoutes, secretRoutes, webhookRoutes, mirrorRoutes, previewRoutes,
	signInRoutes, inboxRoutes, overviewRoutes, repoRoutes, accountRoutes, groupRoutes, placeRoutes, checkRoutes, queueRoutes, pushRoutes, runRoutes, taskRoutes, searchRoutes, memoryRoutes, releaseRoutes, transcriptRoutes, codeRoutes,
}

// A handler answers one request. The error that it returns becomes a page.
type handler func(*visit) error

type routes struct{ echo *echo.Echo }

var reading = []string{http.MethodGet, http.MethodHead}

// get adds a page. On a repository's routes, the visitor is known to have read access.
func (r routes) get(path string, h handler) {
	r.echo.Match(reading, path, chain(findRepo, followRename(h)))
}

// post adds the target of a form. It is reached only by someone signed in, from the forge's own page.
func (r routes) post(path string, h handler) {
	r.echo.POST(path, chain(readForm, checkOrigin, needViewer, checkFormToken, findRepo, h))
}

func chain(handlers ...handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		v := visitOf(c)
		for _, h := range handlers {
			if err := h(v); err != nil {
				return err
			}
		}
		return nil
	}
}
