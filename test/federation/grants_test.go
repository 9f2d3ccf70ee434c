package federation

import (
	"strings"
	"testing"
)

func TestARepositoryThatAPeerReadsHoldsNoGrant(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	a.must("repo", "create", "lib")
	b.must("repo", "create", "lib")
	a.Admin.Run("repo", "grant", "lib", "repo:demo", "reader").Refused("shared with the peer b", "`repo unshare demo b`")
	b.Admin.Run("repo", "grant", "lib", "repo:demo", "reader").Refused("follows the peer a")

	a.must("repo", "unshare", "demo", "b")
	a.must("repo", "grant", "lib", "repo:demo", "reader")
	if page := a.browse()("/lib/-/settings"); !strings.Contains(page, "the readers of demo gain lib") {
		t.Fatalf("the settings do not show the grant:\n%s", page)
	}
	a.Admin.Run("repo", "share", "demo", "b", "reader").Refused("`repo revoke lib repo:demo`")
	a.must("repo", "revoke", "lib", "repo:demo")
	a.must("repo", "share", "demo", "b", "reader")
}
