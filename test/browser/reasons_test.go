package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAButtonThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "fix", "Fix it", rig.Files{"a.txt": "a\n"}).OK()
	f.Admin.Run("place", "edit", "demo", "fix", "--draft").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/fix")
	tab.Sees("presses “Mark as ready”")
	for button, why := range map[string]string{"Promote": "A draft cannot land.", "Update": "It already has all of main."} {
		tab.Lacks(why)
		tab.Click(button)
		tab.Sees(why)
	}
	tab.Inspect("cannot")

	trunk := f.Admin.Clone("demo")
	trunk.Commit("Move on", rig.Files{"b.txt": "b\n"})
	trunk.Git("push", "origin", "HEAD:main").OK()
	tab.Until(`document.getElementById("update")`)

	tab.Go("/demo/-/releases")
	tab.Click("New release")
	tab.Sees("No tag is left to release.")
	tab.Go("/")
	tab.Sees("Nothing is selected")

	run := rig.JSON[api.Run](work.Actor, "run", "start", "demo", "waiting", "--", "bailey", "wait", "never").ID
	rita := f.Human("rita")
	f.Admin.Run("repo", "grant", "demo", "rita", "writer").OK()
	other := chrome.SignIn(t, f, rita)
	other.Go("/demo/-/runs/" + run)
	other.Click("Cancel the run")
	other.Sees("This run belongs to agent-1.")
	rita.Run("run", "cancel", "demo", run).Refused("belongs to agent-1")
}

func TestARefusalSpeaksOfFieldsAndNotOfFlags(t *testing.T) {
	t.Parallel()
	f, _ := startWithAgent(t)
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/settings/secrets")
	tab.Type("main [name=name]", "TOKEN")
	tab.Type("[name=token]", "a long enough value")
	tab.Follow("Set the secret")
	tab.Sees("“For” is missing or empty")
	tab.Lacks("bailey secret set")
	tab.Until(`document.querySelector("fieldset + #refusal") && document.activeElement.name === "for"`)
	tab.Inspect("refused-ticks")

	tab.Go("/demo/-/settings/mirrors")
	tab.Type("[name=url]", "no address")
	tab.Follow("Start mirroring")
	tab.Until(`document.querySelector("[name=url][aria-invalid]")`)

	tab.Go("/demo/-/settings")
	tab.Type("input[name=actor]", "nobody")
	tab.Follow("Grant")
	tab.Sees("page of humans and the page of agents")
}
