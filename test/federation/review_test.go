package federation

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAFollowersEditsAndReviewsReachTheHome(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	work := b.writer()
	work.Commit("Fix it", rig.Files{"fix.txt": "first\n"})
	work.Git("push", "origin", "HEAD:fix").OK()
	work.Actor.Run("place", "edit", "demo", "fix", "--draft", "--description", "It mends it.").OK()
	work.Actor.Run("place", "edit", "demo", "fix", "--owner", "admin").Refused("only its home, a,")
	b.must("place", "comment", "demo", "fix", "One.", "--pending", "--path", "fix.txt", "--line", "1")
	b.must("place", "comment", "demo", "fix", "Two.", "--pending")
	b.must("place", "submit", "demo", "fix")
	b.sync()

	p := a.place("b/fix")
	equal(t, "the description", p.Description, "It mends it.")
	equal(t, "the draft", p.Draft, true)
	same(t, "the comments", a.comments("b/fix"), "admin@b: One.", "admin@b: Two.")
	equal(t, "the reviews", len(rig.JSON[[]api.Event](a.Admin, "events", "demo", "--kind", "review-submitted")), 1)

	a.must("place", "edit", "demo", "b/fix", "--owner", "admin", "--ready")
	same(t, "the contributors", a.place("b/fix").Contributors, "agent-1@b", "admin")
}
