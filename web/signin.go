package web

import (
	"net/http"
	"regexp"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

func signInRoutes(top, _ routes) {
	top.get("/login", showSignIn)
	top.get("/login/:code", followLoginLink)
	top.echo.POST("/login/:code", chain(checkOrigin, signIn))
	top.post("/logout", signOut)
}

func needViewer(v *visit) error {
	switch {
	case v.signedOut != nil:
		return v.signedOut
	case !v.signedIn():
		return fault.New(fault.Denied, "you are not signed in").Hint("run `%s`, and open the link that it prints in another tab; then try again", v.frame(view{}).Command("login"))
	}
	return nil
}

// signedInOnly refuses an anonymous visitor.
func signedInOnly(h handler) handler {
	return func(v *visit) error {
		if err := needViewer(v); err != nil {
			return err
		}
		return h(v)
	}
}

func showSignIn(v *visit) error { return v.render(view{page: "signin", title: "Sign in"}) }

var previewer = regexp.MustCompile(`(?i)bot\b|preview|externalhit|whatsapp`)

// isDeliberate rules out a request that nobody may have meant: another site can send a visitor to a link
// of its own, a browser may fetch a link before it is clicked, and a chat fetches what is pasted into it.
func isDeliberate(r *http.Request) bool {
	from := r.Header.Get("Sec-Fetch-Site")
	return r.Method == http.MethodGet && (from == "" || from == "none" || from == "same-origin") &&
		r.Header.Get("Sec-Purpose") == "" && !previewer.MatchString(r.UserAgent())
}

// followLoginLink signs in at once, or else shows a button that does.
func followLoginLink(v *visit) error {
	// A link in a comment must not turn its reader into whoever wrote it.
	planted := v.signedIn() && v.request.Header.Get("Sec-Fetch-Site") == "same-origin"
	if isDeliberate(v.request) && !planted {
		return signIn(v)
	}
	actor, err := v.site.forge.CheckLogin(v.ctx(), v.param("code"))
	if err != nil {
		return err
	}
	return v.render(view{page: "signin", title: "Sign in", data: actor})
}

func signIn(v *visit) error {
	session, err := v.site.forge.SignIn(v.ctx(), v.param("code"))
	if err != nil {
		return err
	}
	v.site.cookies.set(v.echo, sessionCookie, session.Token, time.Until(session.Expires))
	return v.done("/", "")
}

func signOut(v *visit) error {
	if err := v.session.SignOut(v.ctx()); err != nil {
		return err
	}
	v.site.cookies.clear(v.echo, sessionCookie)
	return v.done("/login", "You are signed out.")
}
