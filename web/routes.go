package web

func forgeRoutes(r routes) {
	r.get("/", showSignIn)
	r.get("/login", showSignIn)
	r.get("/login/:code", followLoginLink)
	r.echo.POST("/login/:code", steps((*visit).checkOrigin, signIn))
	r.post("/logout", signOut)
	r.get("/-/changes", streamChanges)
}

// repoRoutes are relative to /REPO/-.
func repoRoutes(routes) {}
