package federation

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAPeersPlaceHasAPreviewOnlyAtHomeAndWhenAMaintainerAsks(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, rig.Files{".bailey/policy.yaml": "environment: {preview: {run: perl app.pl, port: 3000}}\n", "app.pl": rig.PreviewApp})
	work := b.writer()
	revise := func(version string) {
		work.Commit("Change", rig.Files{"version": version})
		work.Git("push", "origin", "HEAD:fix").OK()
		b.sync()
	}
	revise("first\n")
	b.Admin.Run("place", "preview", "demo", "fix").Refused("only follows")
	writer := a.Human("writer")
	a.must("repo", "grant", "demo", "writer", "writer")
	page := a.browse()("/demo/-/preview/" + a.place("b/fix").ID) // a link is no way to ask
	equal(t, "whether the page has a button that asks", strings.Contains(page, "Allow it for revision 1"), true)
	writer.Run("place", "preview", "demo", "b/fix").Refused("only when a maintainer asks")

	a.must("place", "preview", "demo", "b/fix")
	visitor, status, _ := writer.Preview("demo", "b/fix")
	equal(t, "the status once asked", status, http.StatusOK)
	revise("second\n")
	status, _ = visitor.Load("/")
	equal(t, "the status for a new head", status, http.StatusForbidden)
	rig.Eventually(t, "the old head's app has ended", func() bool { return len(a.Children()) == 0 })
}
