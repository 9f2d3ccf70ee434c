package federation

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestOnlyTheHomeFiresAndOnlyForPeersThatATriggerNames(t *testing.T) {
	t.Parallel()
	home, follower, _ := pair(t, rig.Files{".bailey/triggers.yaml": `triggers:
  - {name: local, on: push, branches: "**", as: admin, run: "true"}
  - {name: shared, on: push, branches: "**", as: admin, run: "true", peers: b}`})
	follower.Admin.Run("trigger", "enable", "demo", "local").Refused("only its home")
	follower.Admin.Run("webhook", "add", "demo", "http://"+follower.HTTP).Refused("only its home")
	home.must("trigger", "enable", "demo", "local")
	home.must("trigger", "enable", "demo", "shared")

	clone := follower.writer()
	clone.Commit("Work", rig.Files{"a": "a\n"})
	clone.Git("push", "origin", "HEAD:work").OK()
	follower.sync()
	var all []api.Trigger
	rig.Eventually(t, "the peer's push is dealt with", func() bool {
		all = rig.JSON[[]api.Trigger](home.Admin, "trigger", "list", "demo")
		return all[1].LastRun+all[1].Fault != ""
	})
	equal(t, "the fault", all[1].Fault, "")
	equal(t, "the other trigger's outcome", all[0].LastRun+all[0].Fault, "")
	equal(t, "the follower's events", len(rig.JSON[[]api.Event](follower.Admin, "events", "demo", "--after", "0")) > 0, true)
}
