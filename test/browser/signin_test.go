package browser_test

import (
	"net/http"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func wantStatus(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("the status is %d, not %d", got, want)
	}
}

func TestSignInAndOut(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	tab := chrome.Open(t, f)
	tab.Go("/")
	tab.Sees("Sign in to Bailey", "git@127.0.0.1 login")
	tab.Inspect("signin")

	link := f.Admin.Run("login").OK()
	wantStatus(t, tab.Go(link), http.StatusOK)
	wantStatus(t, tab.Follow("Sign in as admin"), http.StatusOK)
	tab.Sees("Inbox", "admin")
	if cookies := chrome.Eval[string](tab, "document.cookie"); cookies != "" || tab.Path() != "/" {
		t.Errorf("at %s, a script can read the cookies %q", tab.Path(), cookies)
	}

	wantStatus(t, tab.Go(link), http.StatusForbidden)
	tab.Sees("has been used")
}
