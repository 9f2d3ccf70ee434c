package roles

import (
	"maps"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func init() {
	maps.Copy(rows, map[string]row{
		"artifact list":   {allowed: readers, args: fixed("demo")},
		"artifact get":    {allowed: readers, args: keptArtifact},
		"artifact delete": {allowed: maintainers, args: keptArtifact},
		"release create":  {allowed: maintainers, args: pushedTag},
		"release list":    {allowed: readers, args: fixed("demo")},
		"release show":    {allowed: readers, args: publishedRelease},
		"release delete":  {allowed: maintainers, args: publishedRelease},
		"code archive":    {allowed: readers, args: fixed("demo")},
	})
}

func keptArtifact(w *world, _ string) []string {
	run := w.runID("--wait", "--", "bailey", "artifact", "add", "README.md")
	return []string{"demo", rig.JSON[[]api.Artifact](w.Admin, "artifact", "list", "demo", "--run", run)[0].ID}
}

func pushedTag(w *world, _ string) []string {
	tag := w.fresh("v")
	w.Admin.Clone("demo").Git("push", "origin", "HEAD:refs/tags/"+tag).OK()
	return []string{"demo", tag}
}

func publishedRelease(w *world, caller string) []string {
	tag := pushedTag(w, caller)
	w.must(admin, "release", "create", "demo", tag[1])
	return tag
}
