package web

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

// choicesShown is how many tags and artifacts the form for a release offers.
const choicesShown = 100

func releaseRoutes(_, repo routes) {
	repo.get("/releases", listReleases)
	repo.post("/releases", createRelease)
	repo.get("/releases/*", showRelease)
	repo.post("/release/delete", deleteRelease)
	repo.get("/archive/*", serveArchive)
	repo.get("/artifacts/:id/*", serveArtifact)
}

type releasesPage struct {
	listing[api.Release]
	Single bool // the page of one release
	// What a maintainer can choose from for a new one.
	Tags      []api.Ref
	Artifacts []api.Artifact
}

func listReleases(v *visit) (err error) {
	var page releasesPage
	if page.listing, err = list(v, api.ReleaseListOp, api.ReleaseList{InRepo: v.inRepo(), Page: v.page()}); err != nil {
		return err
	}
	if v.repo.Role == "maintainer" {
		if page.Tags, err = call(v, api.CodeRefsOp, api.CodeRefs{InRepo: v.inRepo(), Kind: "tag", Page: api.Page{Limit: choicesShown}}); err != nil {
			return err
		}
		page.Tags = slices.DeleteFunc(page.Tags, func(tag api.Ref) bool {
			return slices.ContainsFunc(page.Items, func(r api.Release) bool { return r.Tag == tag.Name })
		})
		if page.Artifacts, err = call(v, api.ArtifactListOp, api.ArtifactList{InRepo: v.inRepo(), Page: api.Page{Limit: choicesShown}}); err != nil {
			return err
		}
	}
	return v.render(view{page: "releases", title: "Releases", tab: "releases", data: page})
}

func showRelease(v *visit) error {
	release, err := call(v, api.ReleaseShowOp, api.InRelease{InRepo: v.inRepo(), Tag: v.param("*")})
	if err != nil {
		return err
	}
	page := releasesPage{listing: listing[api.Release]{Items: []api.Release{release}}, Single: true}
	return v.render(view{page: "releases", title: "Release " + release.Tag, tab: "releases", data: page})
}

func createRelease(v *visit) error {
	release, err := call(v, api.ReleaseCreateOp, api.ReleaseCreate{InRelease: api.InRelease{InRepo: v.inRepo(), Tag: v.word("tag")},
		Notes: v.form("notes"), Artifacts: v.request.PostForm["artifact"]})
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "releases", release.Tag), "It is released.")
}

func deleteRelease(v *visit) error {
	if _, err := call(v, api.ReleaseDeleteOp, api.InRelease{InRepo: v.inRepo(), Tag: v.word("tag")}); err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "releases"), "The release is deleted. Its tag stays.")
}

func serveArchive(v *visit) error {
	for _, format := range []string{"tar.gz", "zip"} {
		rev, found := strings.CutSuffix(v.param("*"), "."+format)
		if !found {
			continue
		}
		name := path.Base(v.repo.Name) + "-" + strings.ReplaceAll(strings.TrimPrefix(rev, "refs/tags/"), "/", "-")
		return download(v, api.CodeArchiveOp, api.CodeArchive{InRepo: v.inRepo(), Rev: rev, Format: format, Prefix: name + "/"}, rawFile{name: name + "." + format})
	}
	return fault.New(fault.NotFound, "an archive's address ends in .tar.gz or .zip").Hint("for example: %s", repoURL(v.repo.Name, "archive", cmp.Or(v.repo.Trunk, "main")+".zip"))
}

func serveArtifact(v *visit) error {
	file := rawFile{name: path.Base(v.param("*")), object: v.param("id"), report: true}
	return download(v, api.ArtifactGetOp, api.InArtifact{InRepo: v.inRepo(), ID: v.param("id")}, file)
}

// artifactCard is what a Place's runs and checks have kept.
type artifactCard struct {
	Pictures, Files []api.Artifact
	More            bool
}

const artifactsShown, picturesShown = 30, 6

func loadArtifacts(v *visit, in api.ArtifactList) (card artifactCard, err error) {
	in.InRepo, in.Limit = v.inRepo(), artifactsShown+1
	found, err := call(v, api.ArtifactListOp, in)
	card.More = len(found) > artifactsShown
	for _, a := range found[:min(len(found), artifactsShown)] {
		if slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}, strings.ToLower(path.Ext(a.Name))) && len(card.Pictures) < picturesShown {
			card.Pictures = append(card.Pictures, a)
		} else {
			card.Files = append(card.Files, a)
		}
	}
	return card, err
}
