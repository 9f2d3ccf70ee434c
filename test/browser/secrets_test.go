package browser_test

import (
	"net/http"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestSecretsAreSetInTheBrowserAndNeverShown(t *testing.T) {
	t.Parallel()
	const value = "tangerine-marmalade"
	f := rig.Start(t)
	writer := f.Human("writer")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, writer)
	tab := chrome.SignIn(t, f, f.Admin)
	set := func(hosts string) {
		tab.Go("/demo/-/settings")
		tab.Follow("Secrets")
		tab.Type("[name=name]", "NPM_TOKEN")
		tab.Type("[name=token]", value)
		tab.Click("[value=setup]")
		tab.Type("[name=hosts]", hosts)
		tab.Follow("Set the secret")
		neverShows(t, tab, value)
	}
	set("*.example.com")
	tab.Sees("must name one host")
	set("packages.example.com")
	tab.Sees("NPM_TOKEN is set", "could use it in any request to packages.example.com")
	tab.Inspect("secrets")
	tab.Follow("Remove")
	tab.Lacks("packages.example.com")

	tab.SignIn(writer)
	wantStatus(t, tab.Go("/demo/-/settings/secrets"), http.StatusForbidden)
}
