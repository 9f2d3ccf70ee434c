package web

import (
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

// followLoginLink only shows the button that signs in. A chat fetches what is pasted into it, a browser may fetch
// a link before it is clicked, and a link in a comment must not turn its reader into whoever wrote it.
func followLoginLink(v *visit) error {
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
