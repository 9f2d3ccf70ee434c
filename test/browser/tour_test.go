package browser_test

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// hostile would run, break the layout or turn text around, if any page let it.
var hostile = `<img src=x onerror=console.error(1)>"'</title></textarea></svg><script>console.error(2)</script>` + strings.Repeat("W", 70)

// TestEveryPage scans each page with text in it that must stay text.
func TestEveryPage(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	agent := work.Actor
	const branch, path = `a<b>"&#%'`, `<img src=x onerror=console.error(3)>.txt`
	pushPlace(work, branch, hostile, rig.Files{path: hostile + "\n", "README.md": "# One\n"}).OK()
	pushPlace(work, "rival", "A rival", rig.Files{"README.md": "# Other\n"}).OK()
	pushPlace(work, "held", hostile, rig.Files{".bailey/" + path: hostile}).Refused("held")
	push := rig.JSON[[]api.Push](agent, "push", "list", "demo", "--verdict", "held")[0].ID
	task := rig.JSON[api.Task](agent, "task", "open", "demo", hostile, "--body", "`"+hostile+"`\n\n"+hostile).ID
	agent.Run("task", "comment", "demo", task, hostile).OK()
	episode := rig.JSON[api.EpisodeID](agent, "memory", "add", "demo", "`"+hostile+"`\n\n"+hostile+" \u202eturned", "--place", branch, "--cite", path).ID
	run := rig.JSON[api.Run](agent, "run", "start", "demo", "ran", "--wait", "--",
		"bailey", "step", "print", "--", "sh", "-c", `printf '\033[31m%s\n' "$0" | tee out.txt`, hostile)
	session := `{"type":"session","version":3,"id":"one"}` + "\n" + `{"type":"message","message":{"role":"user","content":` + strconv.Quote(hostile) + `}}`
	transcript := rig.JSON[api.AttachedTranscript](agent, "place", "attach", "demo", "rival", "--transcript", session).ID
	f.Admin.Run("token", "create", hostile[:50]).OK()

	tab := chrome.SignIn(t, f, f.Admin)
	for _, page := range []struct{ name, path, shows string }{
		{"inbox", "/", hostile},
		{"all-runs", "/-/agents", "demo:ran"},
		{"repos", "/-/repos", "demo"},
		{"places", "/demo/-/places", hostile},
		{"map", "/demo/-/map", "conflicts with " + branch},
		{"pushes", "/demo/-/pushes", hostile},
		{"push", "/demo/-/pushes/" + push, path},
		{"ledger", "/demo/-/ledger", "import"},
		{"runs", "/demo/-/runs", "succeeded"},
		{"run", "/demo/-/runs/" + run.ID, hostile},
		{"run-changes", "/demo/-/runs/" + run.ID + "/changes", "out.txt"},
		{"step", "/demo/-/runs/" + run.ID + "/steps/" + run.Steps[0].Commit, "out.txt"},
		{"transcript", "/demo/-/transcripts/" + transcript, hostile},
		{"tasks", "/demo/-/tasks", hostile},
		{"task", "/demo/-/tasks/" + task, hostile},
		{"memory", "/demo/-/memory", hostile + " U+202Eturned"},
		{"episode", "/demo/-/memory/" + episode, hostile},
		{"search", "/demo/-/search?q=%22%3E%3Cimg+onerror", "onerror"},
		{"search-lines", "/demo/-/search?kind=lines&regex=yes&q=%28%3Cimg", "missing closing parenthesis"},
		{"search-all", "/-/search?q=%22%3E%3Cimg+onerror", "onerror"},
		{"find", "/demo/-/find/" + url.PathEscape(branch), path},
		{"compare", "/demo/-/compare/main..." + url.PathEscape(branch), hostile},
		{"repo-settings", "/demo/-/settings", "agent-1"},
		{"repo-agents-without-model", "/demo/-/settings/agents", "An agent needs a model"},
		{"no-secrets", "/demo/-/settings/secrets", "Set a secret"},
		{"no-triggers", "/demo/-/settings/triggers", "declares no trigger"},
		{"settings", "/settings", hostile[:50]},
		{"agents", "/settings/agents", "agent-1"},
		{"audit", "/settings/audit", "agent-1"},
	} {
		// On a busy machine a page does not wait for the index or the conflicts, and must be asked for again.
		rig.Eventually(t, page.name+" shows "+page.shows, func() bool {
			wantStatus(t, tab.Go(page.path), http.StatusOK)
			return strings.Contains(chrome.Eval[string](tab, "document.body.innerText"), page.shows)
		})
		if chrome.Eval[bool](tab, `!!document.querySelector("[onerror], main script") || document.body.innerText.includes("\u202e")`) {
			t.Errorf("%s lets a user's text act", page.name)
		}
		tab.Inspect(page.name)
	}

	tab.Go("/demo/-/places")
	wantStatus(t, tab.Follow(hostile), http.StatusOK)

	tab.Go("/demo/-/tasks")
	tab.Click("New task")
	tab.Type("[name=title]", hostile)
	tab.Type("[name=assignee]", "<nobody>")
	tab.Inspect("new-task")
	tab.Follow("Open the task")
	tab.Until(`document.querySelector("[aria-invalid]").name === "assignee" && document.querySelector("[name=title]").value.startsWith("<img")`)
	tab.Inspect("failure")
}
