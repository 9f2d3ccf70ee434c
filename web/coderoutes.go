package web

// codeRoutes are relative to /REPO/-, and "/" is /REPO itself.
func codeRoutes(r routes) {
	r.get("/", showCode)
	r.get("/tree", showCode)
	r.get("/tree/*", showCode)
	r.get("/raw/*", servePath)
	r.get("/blob/:id/*", serveBlob)
	r.get("/refs", showRefs)
	r.get("/history", showHistory)
	r.get("/history/*", showHistory)
	r.get("/blame/*", showBlame)
	r.get("/commit/*", showCommit)

	r.get("/places/*", showPlace)
	r.post("/places/*", showPlace) // with the text of a form that was refused
	r.post("/place/comment", commentOnPlace)
	r.post("/place/resolve", resolveThread)
	r.post("/place/mark", markFile)
	r.post("/place/approve", approvePlace)
	r.post("/place/request-changes", requestChanges)
	r.post("/place/dismiss", dismissRequest)
	r.post("/place/check", checkPlace)
	r.post("/place/promote", promotePlace)
	r.post("/place/dequeue", dequeuePlace)
	r.post("/place/discard", discardPlace)
	r.post("/place/restore", restorePlace)
}
