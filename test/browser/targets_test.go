package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAMaintainerUpdatesAndRevertsAPlace(t *testing.T) {
	t.Parallel()
	f, _ := offerLogin(t, "")
	trunk := f.Admin.Clone("demo")
	trunk.Commit("Move on", rig.Files{"later.txt": "text\n"})
	trunk.Git("push", "origin", "HEAD:main").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go(loginPlace)
	tab.Sees("for main")
	tab.Follow("Update")
	tab.Sees("is up to date with")
	tab.Follow("Promote")
	tab.Sees("Promoted by admin")
	tab.Follow("Revert")
	tab.Sees("revert-fix-login", "Ready to land")
}
