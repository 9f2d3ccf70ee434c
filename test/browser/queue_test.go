package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestTheQueuePageFollowsTheQueue(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{".bailey/policy.yaml": "promotion: {checks: [{name: test, run: 'test -e mend && sleep 600'}]}\n"})
	for name, title := range map[string]string{"login": "Remember the last login", "mend": "Mend the build"} {
		clone.Git("checkout", "-b", name, "origin/main").OK()
		clone.Commit(title, rig.Files{name: "text\n"})
		clone.Git("push", "origin", name).OK()
	}
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places")
	tab.Follow("Queue")
	tab.Sees("No Place waits to land")

	f.Admin.Run("place", "promote", "demo", "login").Refused("main itself is broken")
	f.Admin.Run("place", "promote", "demo", "mend", "--no-wait").OK()
	tab.Sees("Landing on main", "main itself is broken", "Remember the last login", "Mend the build", "promoted by admin", "checking")
	tab.Inspect("queue")
}
