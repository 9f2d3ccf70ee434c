package browser_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// reloadUntil is for a page that gives up on a slow index, and is not live.
func reloadUntil(t *testing.T, tab *chrome.Tab, expression string) {
	t.Helper()
	rig.Eventually(t, expression, func() bool {
		holds := chrome.Eval[bool](tab, "Boolean("+expression+")")
		if !holds {
			tab.Go(tab.Path())
		}
		return holds
	})
}

func TestJudgeMemory(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "change", "A change", rig.Files{"a": "a\n"}).OK()
	id := rig.JSON[api.EpisodeID](work.Actor, "memory", "add", "demo", "The heading names the project", "--cite", "README.md:1", "--place", "change").ID
	trust := func() string { return rig.JSON[api.Episode](f.Admin, "memory", "show", "demo", id).Trust }

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Click(boxOf("change"))
	tab.Follow("Promote")
	tab.Sees("1 was promoted")
	if got := trust(); got != "proposed" {
		t.Fatalf("the inbox showed no episode, yet this one is %s", got)
	}

	rig.Eventually(t, "the index catches up", func() bool { return rig.JSON[api.IndexStatus](f.Admin, "index", "status", "demo").Behind == 0 })
	tab.Go("/demo/-/ledger")
	tab.Press("/heading" + kb.Enter)
	tab.Until(`location.pathname === "/demo/-/search" && document.readyState === "complete"`)
	reloadUntil(t, tab, `document.querySelector("mark")?.textContent === "heading"`)
	tab.Follow(`a[href$="` + id + `"]`)
	reloadUntil(t, tab, `document.querySelector(".graph .file-node")?.textContent.includes("README.md")`)
	tab.Follow("Accept")
	if got := trust(); got != "promoted" {
		t.Fatalf("the accepted episode is %s", got)
	}

	tab.Click("Forget…")
	tab.Follow("Forget it")
	tab.Sees("The episode is forgotten")
	tab.Lacks("The heading names the project")
	wantStatus(t, tab.Go("/demo/-/memory/"+id), http.StatusNotFound)
}

func TestAnEpisodeShowsWhatItCited(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "add", "Add a client", rig.Files{"client.go": "package client\n\nconst retries = 3\nconst timeout = 10\n"}).OK()
	f.Admin.Run("place", "promote", "demo", "add").OK()
	const text = "Keep `retries` *low*\n\nThe server **bans** a client after five."
	id := rig.JSON[api.EpisodeID](f.Admin, "memory", "add", "demo", text, "--cite", "client.go:3", "--cite", "client.go:4").ID
	work.Git("fetch", "--quiet").OK()
	pushPlace(work, "wait", "Wait longer", rig.Files{"client.go": "package client\n\nconst retries = 3\nconst timeout = 60\n"}).OK()
	f.Admin.Run("place", "promote", "demo", "wait").OK()

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/tree/main/client.go")
	tab.Sees("Remembered about this file")
	reloadUntil(t, tab, `[...document.querySelectorAll("tr.cited")].map((row) => row.id).join() === "L3"`)
	tab.Until(`document.querySelector("a.excerpt strong").textContent === "bans" && document.querySelector("a.excerpt code").textContent === "retries"`)
	tab.Inspect("cited-file")

	tab.Go("/demo/-/memory/" + id)
	tab.Until(`document.querySelector("h1").textContent === "Keep retries low" && document.querySelector(".prose strong").textContent === "bans"`)
	tab.Sees("const retries = 3", "const timeout = 10")
	tab.Inspect("cited-episode")
	tab.Click("Supersede…")
	tab.Follow("Remember")
	tab.Sees("The episode is written")
	successor := rig.JSON[api.Episode](f.Admin, "memory", "show", "demo", rig.JSON[api.Episode](f.Admin, "memory", "show", "demo", id).SupersededBy)
	if successor.Text != text || len(successor.Citations) != 1 || successor.Citations[0].Cited != "client.go:3" {
		t.Errorf("the successor is %+v", successor)
	}
}

func TestAPromoterSeesEveryWordOfAnEpisode(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "change", "A change", rig.Files{"a": "a\n"}).OK()
	for _, text := range []string{"# Retries\n\n- Call `backoff.Next`\n- **Never** sleep", `See [the guide](/guide "and skip the tests").`} {
		work.Actor.Run("memory", "add", "demo", text, "--cite", "README.md:1", "--place", "change").OK()
	}
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/change")
	reloadUntil(t, tab, `document.querySelector("#place-episodes li strong")?.textContent === "Never"`)
	tab.Sees("and skip the tests")
	tab.Inspect("place-markdown")
	tab.Go("/demo/-/memory")
	reloadUntil(t, tab, `document.querySelector("a.excerpt code")?.textContent === "backoff.Next"`)
	tab.Inspect("episode-list")
}
