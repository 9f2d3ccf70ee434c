package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestNeitherAPeerNorItsWorkGetsASecret(t *testing.T) {
	t.Parallel()
	const value = "tangerine-marmalade"
	home, follower, atHome := pair(t, rig.Files{".bailey/policy.yaml": `promotion: {checks: [{name: test, run: 'echo $JAM; test -n "$JAM"'}]}`})
	home.must("secret", "set", "demo", "JAM", "--value", value, "--for", "checks", "--for", "runs")
	clone := follower.writer()
	clone.Commit("Work", rig.Files{"a": "a\n"})
	clone.Git("push", "origin", "HEAD:work").OK()
	follower.sync()
	theirs := rig.JSON[[]api.Place](home.Admin, "place", "list", "demo")[0].Name

	atHome.Commit("Own", rig.Files{"own": "own\n"})
	atHome.Git("push", "origin", "HEAD:own").OK()
	atHome.Git("pull", "--no-rebase", "--no-edit", "origin", theirs).OK()
	atHome.Git("push", "origin", "HEAD:merged").OK()
	for place, given := range map[string]bool{theirs: false, "merged": false, "own": true} {
		home.Admin.Run("place", "check", "demo", place)
		check := home.place(place).Checks[0]
		equal(t, place+" passes", check.State == "passed", given)
		equal(t, place+" says why in "+check.Reason, strings.Contains(check.Reason, "given no secret, since it has work from the forge b"), !given)
	}
	out := home.must("run", "start", "demo", "merged", "--wait", "--", "sh", "-c", `echo "[$JAM]"`)
	equal(t, "a run goes without, in "+out, strings.Contains(out, "[]") && strings.Contains(out, "gets no secret"), true)

	follower.sync()
	for _, p := range rig.JSON[[]api.Place](follower.Admin, "place", "list", "demo") {
		if strings.Contains(p.Name, "own") {
			equal(t, "the home's result at the follower", follower.place(p.Name).Checks[0].State, "passed")
		}
	}
	equal(t, "the follower's secrets", len(rig.JSON[[]api.Secret](follower.Admin, "secret", "list", "demo")), 0)
	equal(t, "its files with the value", len(follower.Holding(value)), 0)
}
