package web

// codeRoutes are relative to /REPO/-, and "/" is /REPO itself.
func codeRoutes(routes) {}
