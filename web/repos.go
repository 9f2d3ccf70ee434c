package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

func repoRoutes(top, repo routes) {
	top.get("/-/repos", listRepos)
	top.post("/-/repos", createRepo)
	repo.get("/ledger", showLedger)
	repo.get("/settings", showRepoSettings)
	repo.post("/settings/about", describeRepo)
	repo.post("/settings/name", renameRepo)
	repo.post("/settings/readers", setRepoReaders)
	repo.post("/settings/grant", grantRole)
	repo.post("/settings/revoke", revokeRole)
	repo.post("/settings/delete", deleteRepo)
}

type reposPage struct {
	listing[api.Repo]
	Filter string
}

func listRepos(v *visit) error {
	filter := strings.TrimSpace(v.query("q"))
	repos, err := list(v, api.RepoListOp, api.RepoList{Match: filter, Page: v.page()})
	if err != nil {
		return err
	}
	return v.render(view{page: "repos", title: "Repositories", tab: "repos", data: reposPage{repos, filter}})
}

func createRepo(v *visit) error {
	repo, err := call(v, api.RepoCreateOp, api.RepoCreate{Name: v.word("name"), Trunk: v.word("trunk"), Public: v.form("public") != ""})
	if err != nil {
		return err
	}
	return v.done(repoURL(repo.Name), "Created "+repo.Name+".")
}

func showRepoSettings(v *visit) error {
	repo, err := call(v, api.RepoShowOp, api.RepoShow{InRepo: v.inRepo()})
	if err != nil {
		return err
	}
	return v.render(view{page: "repo-settings", title: "Settings", tab: "settings", data: repo})
}

func describeRepo(v *visit) error {
	return act(v, api.RepoEditOp, api.RepoEdit{InRepo: v.inRepo(), Description: new(v.form("description"))}, "Saved the description.")
}

func renameRepo(v *visit) error {
	repo, err := call(v, api.RepoEditOp, api.RepoEdit{InRepo: v.inRepo(), Name: new(v.word("new-name"))})
	if err != nil {
		return err
	}
	return v.done(repoURL(repo.Name, "settings"), "The repository is now named "+repo.Name+".")
}

func setRepoReaders(v *visit) error {
	if v.form("readers") != "everyone" {
		return act(v, api.RepoEditOp, api.RepoEdit{InRepo: v.inRepo(), Private: true}, v.repo.Name+" is now private.")
	}
	if v.word("confirm") != v.repo.Name {
		return fault.New(fault.Invalid, "the name that you typed is not %s, so it stays private", v.repo.Name).Hint("type it exactly")
	}
	return act(v, api.RepoEditOp, api.RepoEdit{InRepo: v.inRepo(), Public: true}, v.repo.Name+" is now public.")
}

// followRename sends a browser from a repository's former name to the same page under its present one.
// The redirect is not permanent, since another repository may take the old name.
func followRename(page handler) handler {
	return func(v *visit) error {
		typed := v.repoName
		if strings.HasSuffix(strings.ToLower(typed), ".git") {
			typed = typed[:len(typed)-len(".git")]
		}
		if strings.EqualFold(typed, v.repo.Name) {
			return page(v)
		}
		moved := url.URL{Path: "/" + v.repo.Name + strings.TrimPrefix(v.url.Path, "/"+v.repoName), RawQuery: v.url.RawQuery}
		return v.echo.Redirect(http.StatusFound, moved.String())
	}
}

func grantRole(v *visit) error {
	in := api.RepoGrant{RepoRevoke: api.RepoRevoke{InRepo: v.inRepo(), Actor: v.word("actor")}, Role: v.form("role")}
	grant, err := call(v, api.RepoGrantOp, in)
	if err != nil {
		return err
	}
	said := grant.Actor + " is now a " + grant.Role
	if grant.Note != "" {
		said += ": " + grant.Note
	}
	return v.done(v.back(), said+".")
}

func revokeRole(v *visit) error {
	in := api.RepoRevoke{InRepo: v.inRepo(), Actor: v.word("actor")}
	grant, err := call(v, api.RepoRevokeOp, in)
	if err != nil {
		return err
	}
	next := v.back()
	if grant.Actor == v.session.Actor.Name && grant.Effective == "" {
		next = "/-/repos"
	}
	return v.done(next, grant.Actor+" no longer has a role on "+v.repo.Name+".")
}

func deleteRepo(v *visit) error {
	if v.word("name") != v.repo.Name {
		return fault.New(fault.Invalid, "the name that you typed is not %s, so nothing was deleted", v.repo.Name).Hint("type it exactly")
	}
	if _, err := call(v, api.RepoDeleteOp, api.RepoDelete{InRepo: v.inRepo(), Yes: true}); err != nil {
		return err
	}
	return v.done("/-/repos", "Deleted "+v.repo.Name+".")
}
