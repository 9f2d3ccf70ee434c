package web

import (
	"github.com/bailey-forge/bailey/forge/api"
)

func forgeRoutes(r routes) {
	r.get("/login", showSignIn)
	r.get("/login/:code", followLoginLink)
	r.echo.POST("/login/:code", steps((*visit).checkOrigin, signIn))
	r.post("/logout", signOut)
	r.get("/-/changes", streamChanges)

	r.get("/", showInbox)
	r.post("/-/inbox", decideSelected)
	r.get("/-/repos", listRepos)
	r.post("/-/repos", createRepo)

	r.get("/settings", personal(showActor))
	r.get("/settings/actors/:name", personal(showActor))
	r.get("/settings/agents", personal(listActors("agent", api.AgentListOp)))
	r.get("/settings/users", personal(listActors("user", api.UserListOp)))
	r.get("/settings/audit", personal(showAudit))
	r.post("/settings/agents", addAgent)
	r.post("/settings/users", addUser)
	r.post("/settings/actors/:name/state", switchActor)
	r.post("/settings/actors/:name/keys", addKey)
	r.post("/settings/actors/:name/keys/remove", removeKey)
	r.post("/settings/actors/:name/tokens", createToken)
	r.post("/settings/tokens/:id/revoke", revokeToken)
}

// repoRoutes are relative to /REPO/-.
func repoRoutes(r routes) {
	r.get("/places", listPlaces)
	r.get("/map", showMap)
	r.get("/ledger", showLedger)

	r.get("/pushes", listPushes)
	r.get("/pushes/:id", showPush)
	r.post("/pushes/:id/promote", promotePush)
	r.post("/pushes/:id/discard", discardPush)

	r.get("/runs", listRuns)
	r.get("/runs/:id", showRun)
	r.get("/runs/:id/log", sendLog)
	r.get("/runs/:id/log.txt", sendWholeLog)
	r.get("/runs/:id/steps/:step", showStep)
	r.post("/runs/:id/cancel", cancelRun)
	r.post("/runs/:id/retry", retryRun)
	r.post("/runs/:id/fork", forkRun)
	r.post("/runs/:id/send", sendEvent)

	r.get("/tasks", listTasks)
	r.post("/tasks", openTask)
	r.get("/tasks/:id", showTask)
	r.post("/tasks/:id/comment", commentOnTask)
	r.post("/tasks/:id/assign", assignTask)

	r.get("/search", showSearch)
	r.get("/memory", listEpisodes)
	r.post("/memory", addEpisode)
	r.get("/memory/:id", showEpisode)
	r.post("/memory/:id/accept", acceptEpisode)
	r.post("/memory/:id/forget", forgetEpisode)

	r.get("/settings", showRepoSettings)
	r.post("/settings/about", describeRepo)
	r.post("/settings/name", renameRepo)
	r.post("/settings/readers", setRepoReaders)
	r.post("/settings/grant", grantRole)
	r.post("/settings/revoke", revokeRole)
	r.post("/settings/delete", deleteRepo)
}
