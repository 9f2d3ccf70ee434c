package browser_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// worker calls its model once, and then does what the first word of its task says.
const worker = `triggers:
  - name: work
    on: task-assigned
    as: AGENT
    model: mock/large
    run: |
      event=$(bailey wait trigger)
      bailey step think -- bash -c 'exec 3<>/dev/tcp/127.0.0.1/$(echo $OPENAI_BASE_URL | tr :/ "  " | awk "{print \$3}")
        printf "POST /v1/responses HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}" >&3; cat <&3'
      case $event in
      *'"title":"Choose'*) bailey ask 'Should the old endpoint stay for one more release, or go now?' ;;
      *'"title":"Upgrade'*) exit 1 ;;
      *'"title":"Profile'*) sleep 600 ;;
      *'"title":"Watch'*) bailey sleep 1d ;;
      *'"attempt":2'*) seq 140 > change.txt ;;
      *) seq 12 > change.txt ;;
      esac
`

// TestAgentsAtWork fills two repositories with fifty runs, and decides between attempts at one task.
func TestAgentsAtWork(t *testing.T) {
	t.Parallel()
	var model *provider.Provider
	model = provider.Start(func(context.Context, provider.Request) provider.Reply {
		return provider.Reply{Text: "Done.", Input: 40_000 + len(model.Requests())*7919%500_000}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t)
	admin, agents := f.Admin, map[string]string{"shop": "builder", "team/billing": "fixer"}
	admin.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "not-a-real-key").OK()
	admin.Run("model", "price", "mock/large", "--input", "3", "--output", "15").OK()
	addEarlierSpend(t, f)
	for repo, agent := range agents {
		f.Seed(repo, rig.Files{".bailey/triggers.yaml": strings.Replace(worker, "AGENT", agent, 1),
			".bailey/policy.yaml": "promotion: {approvals: 0, checks: [{name: small, run: '! grep -qs 100 change.txt'}]}\n"}, admin.Agent(agent))
		admin.Run("trigger", "enable", repo, "work").OK()
	}
	titles := []string{"Choose how to retire the first API", "Profile the slow start", "Watch the nightly import", "Upgrade the database driver"}
	for _, subject := range []string{"the login form", "invoices", "the cart", "refunds", "the search box", "tax rates", "order emails"} {
		for _, verb := range []string{"Add tests for", "Fix the rounding in", "Translate", "Document", "Upgrade the libraries behind", "Speed up"} {
			titles = append(titles, verb+" "+subject)
		}
	}
	for i, title := range append(titles, hostile) {
		repo := []string{"shop", "team/billing"}[i%2]
		admin.Run("task", "open", repo, title, "--assign", agents[repo]).OK()
	}
	task := rig.JSON[api.Task](admin, "task", "open", "shop", "Cache the product list", "--assign", "builder", "--attempts", "3").ID
	rig.Eventually(t, "all but three runs have ended", func() bool {
		return len(rig.JSON[[]api.Run](admin, "run", "list", "--brief")) == 50 && len(rig.JSON[[]api.Run](admin, "run", "list", "--state", "active")) == 3
	})

	tab := chrome.SignIn(t, f, admin)
	tab.Follow("Agents")
	tab.Sees("Should the old endpoint stay", "working", "Profile the slow start", "team/billing", hostile, "exited with status 1")
	if bars := chrome.Eval[int](tab, `document.querySelectorAll(".chart rect").length`); bars != 21 {
		t.Errorf("the chart has %d bars", bars)
	}
	tab.Inspect("overview")
	for name, path := range map[string]string{"overview-inbox": "/", "overview-tasks": "/shop/-/tasks"} {
		tab.Go(path)
		tab.Sees("asking", "failed")
		tab.Lacks("has no change yet")
		tab.Inspect(name)
	}
	tab.Go("/shop/-/tasks/" + task)
	tab.Sees("+140", "failed", "passed")
	tab.Inspect("attempts")
	tab.Follow("#attempts article:first-child button")
	tab.Sees("promoted", "discarded")

	stranger := chrome.SignIn(t, f, f.Human("outsider"))
	stranger.Follow("Agents")
	stranger.Sees("No agent has run yet")
	stranger.Lacks("Spend")
}

// addEarlierSpend writes twenty days into the accounts, since a test cannot wait for them.
func addEarlierSpend(t *testing.T, f *rig.Forge) {
	db, err := sql.Open("sqlite", filepath.Join(f.Data, "accounts.db")+"?_pragma=busy_timeout(10000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for day := 1; day <= 20; day++ {
		tokens := 1_000_000 * (1 + day*7%11)
		_, err := db.ExecContext(t.Context(), "INSERT INTO spend VALUES (?, 'admin', 'mock', 'large', ?, 'gone', ?, 0, 0, 1, 0, ?, 0)",
			time.Now().UTC().AddDate(0, 0, -day-day/4).Format(time.DateOnly), fmt.Sprint("agent-", 1+day%3), tokens, tokens*3000)
		if err != nil {
			t.Fatal(err)
		}
	}
}
