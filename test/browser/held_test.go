package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAHeldPushReadsLikeAnyOtherChange(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent, writer := f.Admin.Agent("agent-1"), f.Human("rita")
	source := func(word string) string { return "/*\n" + numbered(map[int]string{100: word}) + "*/\n" }
	f.Seed("demo", rig.Files{"a.go": source("old")}, agent, writer)
	pushPlace(agent.Clone("demo"), "ci", "Add CI", rig.Files{".github/workflows/ci.yml": "on: push\n", "a.go": source("new"), "logo.png": onePixel}).Refused("held")
	push := rig.JSON[[]api.Push](f.Admin, "push", "list", "demo")[0].ID

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/pushes/" + push)
	tab.Sees("3 changed files", "+2 −1")
	reloadUntil(t, tab, `document.querySelector('[data-file="a.go"] .add .tc')`) // the comment began far above the hunk
	tab.Click(`[data-file="a.go"] .gap a`)
	tab.Sees("line 90.")
	tab.Click(`[data-file="logo.png"] h3`)
	tab.Until(`document.querySelector(".pictures img").naturalWidth === 1`)

	address := chrome.Eval[string](tab, `document.querySelector(".pictures img").getAttribute("src")`)
	blob := strings.Split(address, "/")[6]
	other := chrome.SignIn(t, f, writer)
	wantStatus(t, other.Go(address), http.StatusForbidden)
	wantStatus(t, other.Go("/demo/-/blob/"+blob+"/logo.png"), http.StatusNotFound)
	f.Admin.Run("push", "raw", "demo", push, "nonsense").Refused("no file with that object ID")
	f.Admin.Run("push", "discard", "demo", push).OK()
	f.Admin.Run("push", "raw", "demo", push, blob).Refused("discarded")
}
