package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAFollowerStacksUpdatesAndBackports(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, rig.Files{".bailey/policy.yaml": "protected: [release]\n"})
	atHome.Git("push", "origin", "HEAD:refs/heads/release").OK()
	b.sync()
	work := b.writer()
	work.Commit("Lower", rig.Files{"lower.txt": "text\n"})
	work.Git("push", "origin", "HEAD:lower").OK()
	work.Commit("Upper", rig.Files{"upper.txt": "text\n"})
	work.Git("push", "-o", "target=lower", "origin", "HEAD:upper").OK()
	b.sync()
	equal(t, "the target at home", a.place("b/upper").Target, "b/lower")
	equal(t, "the target on the follower", b.place("upper").Target, "lower")

	a.must("place", "promote", "demo", "b/lower", "--strategy", "squash")
	atHome.Git("pull", "origin", "main").OK()
	trunk := atHome.Commit("Move on", rig.Files{"later.txt": "text\n"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	b.sync()
	equal(t, "the target once the lower part has landed", b.place("upper").Target, "main")

	work.Actor.Run("place", "backport", "demo", "lower", "release").OK()
	work.Actor.Run("place", "update", "demo", "upper").OK()
	b.sync()
	equal(t, "the base after an update", a.place("b/upper").Base, trunk)
	equal(t, "the target of the backport", a.place("b/backport-lower-to-release").Target, "release")
	equal(t, "the page names the target", strings.Contains(b.browse()("/demo/-/places/upper"), `id="target">for <a class="ref" href="/demo/-/tree/main"`), true)
	b.verify(a.key()).OK()
}
