package browser_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const review = "It still fails on a name of only spaces. Trim the name first."

// coderAndReviewer plays both agents, which it tells apart by their model IDs.
func coderAndReviewer(_ context.Context, r provider.Request) provider.Reply {
	turns := []provider.Reply{
		{Text: "I will see how the greeting is made.", Command: "cat greet.py"},
		{Text: "It has no default, so I add one.", Command: `sed -i 's/{name}/{name or "stranger"}/' greet.py`},
		{Text: "`greet` now falls back to **stranger** when the name is empty."},
	}
	switch {
	case strings.Contains(r.Body, `"model":"careful"`):
		turns = []provider.Reply{
			{Text: "I will read the change.", Command: "git show"},
			{Command: fmt.Sprintf(`bailey place comment greeter %[1]s '%[2]s' --path greet.py --line 2 --pending && bailey place submit greeter %[1]s`,
				regexp.MustCompile(`"place":"([^"]+)"`).FindStringSubmatch(strings.Join(r.Prompts, "\n"))[1], review)},
			{Text: "I have left one comment."},
		}
	case r.Heard(review):
		turns = []provider.Reply{
			{Text: "The review is right.", Command: `sed -i 's/{name or/{name.strip() or/' greet.py`},
			{Text: "A name of only spaces now counts as empty."},
		}
	}
	return turns[min(r.Since, len(turns)-1)]
}

// After the sign-in, only Chromium speaks to the forge, until the result is checked.
func TestFromAnEmptyForgeToPromotedWorkInTheBrowser(t *testing.T) {
	t.Parallel()
	const key, token = "plain-words-make-a-poor-key", "plain-words-make-a-poor-token"
	model, host := provider.Start(coderAndReviewer), githost.Start(t, token)
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	address, dir := host.Create("greeter", "main")
	elsewhere := &rig.Clone{Dir: t.TempDir(), Actor: f.Admin}
	elsewhere.Git("init").OK()
	elsewhere.Commit("Greet by name", rig.Files{"README.md": "# Greeter\n\nIt says hello.\n", "greet.py": "def greet(name):\n    return f'Hello, {name}!'\n"})
	elsewhere.Git("push", dir, "HEAD:refs/heads/main").OK()

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Follow("Repositories")
	tab.Follow("Import")
	tab.Type("[name=url]", address)
	tab.Type("[name=token]", token)
	tab.Inspect("import")
	tab.Follow("form.card button")
	tab.Sees("Imported greeter.", "It says hello.")

	tab.Follow("Set up an agent")
	tab.Follow("Add a model")
	tab.Type("[name=name]", "local")
	tab.Type("[name=key]", key)
	tab.Type("[name=url]", model.URL)
	tab.Follow("Add the model")
	for _, id := range []string{"quick", "careful"} {
		tab.Type("[name=model-id]", id)
		tab.Type("[name=input]", "250")
		tab.Type("[name=output]", "1000")
		tab.Follow("Set the price")
	}
	tab.Follow("Repositories")
	tab.Follow("greeter")
	tab.Follow("Set up an agent")
	for _, agent := range [][2]string{{"coder", "quick"}, {"reviewer", "careful"}} {
		tab.Type("input[name=name]", agent[0])
		tab.Type("[name=model-id]", agent[1])
		tab.Follow("Put it to work")
		tab.Sees(agent[0] + " now works here")
	}
	tab.Follow(`[aria-label="Change coder"]`)
	tab.Type("[name=budget]", "90000")
	tab.Follow("Save")
	tab.Sees("local/quick", "up to 90,000 tokens a run")
	tab.Inspect("repo-agents")

	tab.Follow("Code")
	tab.Type("[name=prompt]", "Greet strangers too\n\nAn empty name gives `Hello, !`. Say something kinder.")
	choose(tab, "[name=agent]", "coder")
	tab.Inspect("prompt-box")
	tab.Follow("Start")
	if !strings.Contains(tab.Path(), "/runs/") { // on a busy machine, the task's page comes first
		tab.Follow(`main a[href*="/runs/"]`)
	}
	tab.Sees("admin assigned this task", "Say something kinder.", "falls back to stranger")
	showsOnce(tab, "Greet strangers too")
	tab.Lacks(`"kind"`)
	tab.Sees("Review")
	tab.Inspect("task-run")

	tab.Follow("Review")
	place := tab.Path()
	tab.Click("Ask for a review, or hand it over")
	tab.Type("#request-review [name=reviewer]", "reviewer")
	tab.Follow("Ask")
	tab.Sees(review)
	tab.Follow("Show what changed") // the review has brought the coder back
	tab.Sees("name.strip()")

	tab.Follow("Runs")
	tab.Until(`document.querySelectorAll("#runs li .badge.good").length === 3`)
	tab.Inspect("agent-runs")
	tab.Follow("#runs a.title")
	tab.Sees(review, "now counts as empty")
	tab.Inspect("revising-run")
	tab.Go(place)
	tab.Follow("Promote")
	tab.Sees("promoted")
	tab.Follow("Code")
	tab.Follow("greet.py")
	tab.Sees(`{name.strip() or "stranger"}`)

	for _, r := range model.Requests() {
		if r.Key != key {
			t.Errorf("the provider got the key %q", r.Key)
		}
	}
	f.Check("greeter")
}
