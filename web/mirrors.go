package web

import (
	"cmp"
	"path"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/templates"
)

func mirrorRoutes(top, repo routes) {
	top.get("/-/import", signedInOnly(func(v *visit) error {
		return v.render(view{page: "import", title: "Import a repository", tab: "repos"})
	}))
	top.post("/-/import", importRepo)
	repo.get("/settings/mirrors", listMirrors)
	repo.post("/settings/mirrors", addMirror)
	repo.post("/settings/mirrors/remove", removeMirror)
}

func postedHost(v *visit) api.ForeignRepo {
	return api.ForeignRepo{URL: v.word("url"), Token: v.word("token"), HostKey: v.word("host-key")}
}

func importRepo(v *visit) error {
	from := postedHost(v)
	name := cmp.Or(v.word("name"), strings.TrimSuffix(path.Base(strings.ReplaceAll(from.URL, ":", "/")), ".git"))
	repo, err := call(v, api.RepoImportOp, api.RepoImport{Name: name, ForeignRepo: from, Public: v.form("public") != ""})
	if err != nil {
		return err
	}
	said := "Imported " + repo.Name + "."
	if repo.MissingLFS > 0 {
		said += " The other host lacked " + templates.Count(repo.MissingLFS, "Git LFS object") + "."
	}
	for _, warning := range v.warnings.All() {
		said += " Note that " + fault.CauseOf(warning) + "."
	}
	return v.done(repoURL(repo.Name), said)
}

func listMirrors(v *visit) error {
	mirrors, err := call(v, api.RepoMirrorsOp, v.inRepo())
	if err != nil {
		return err
	}
	return v.render(view{page: "mirrors", title: "Settings: mirrors", tab: "settings", data: mirrors})
}

func addMirror(v *visit) error {
	in := api.RepoMirror{InRepo: v.inRepo(), ForeignRepo: postedHost(v), Force: v.form("force") != "", Checks: v.form("checks")}
	return act(v, api.RepoMirrorOp, in, "The mirror is up to date, and follows each change.")
}

func removeMirror(v *visit) error {
	return act(v, api.RepoUnmirrorOp, api.RepoUnmirror{InRepo: v.inRepo(), URL: v.form("url")}, "Nothing more is pushed there.")
}
