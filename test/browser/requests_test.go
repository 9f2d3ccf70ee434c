package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestARequestForChangesStandsUntilItIsSetAside(t *testing.T) {
	t.Parallel()
	f, clone := offerLogin(t, "")
	f.Admin.Run("place", "request-changes", "demo", "fix/login", "Put the limit back.").OK()
	clone.Commit("Do something else", rig.Files{"extra.go": "package login\n"})
	clone.Git("push", "origin", "HEAD:fix/login").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go(loginPlace)
	tab.Sees("Cannot land yet", "admin asked for changes to revision 1, since revised")
	tab.Follow("Set aside")
	tab.Sees("Ready to land")
}
