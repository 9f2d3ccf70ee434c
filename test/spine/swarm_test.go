package spine

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/load"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// TestSixteenAgents plays the main job. Set BENCH_HISTORY to a git directory to play it on a real history.
func TestSixteenAgents(t *testing.T) {
	t.Parallel()
	const count, leaks, meddles = 16, 3, 7
	f := rig.Start(t)
	if history := os.Getenv("BENCH_HISTORY"); history != "" {
		f.Admin.Run("repo", "create", "demo").OK()
		(&rig.Clone{Dir: history, Actor: f.Admin}).Git("push", f.URL("demo"), "HEAD:refs/heads/main").OK()
	} else {
		f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	}
	var clones [count]*rig.Clone
	for i := range clones {
		agent := f.Admin.Agent(fmt.Sprint("agent-", i))
		f.Admin.Run("repo", "grant", "demo", agent.Name, "writer").OK()
		clones[i] = agent.Clone("demo", "--depth=1")
		files := rig.Files{"work/" + agent.Name: agent.Name}
		switch i {
		case leaks:
			files["work/token"] = rig.Secret()
		case meddles:
			files[".github/workflows/new.yml"] = "on: push\n"
		}
		clones[i].Commit("Work of "+agent.Name, files)
	}

	var results [count]rig.Result
	var pushing sync.WaitGroup
	for i, c := range clones {
		pushing.Go(func() { results[i] = c.Git("push", "origin", "HEAD:"+c.Actor.Name) })
	}
	pushing.Wait()
	for i, result := range results {
		switch i {
		case leaks:
			result.Refused("discarded", "[secret]", "work/token:1")
		case meddles:
			result.Refused("held", "[sensitive-path]")
		default:
			result.OK()
		}
	}

	for _, p := range rig.JSON[[]api.Place](f.Admin, "place", "list", "demo") {
		f.Admin.Run("place", "promote", "demo", p.Name, "--head", p.Head).OK()
	}
	if landed := strings.Fields(f.Admin.Clone("demo").Git("ls-files", "work").OK()); len(landed) != count-2 {
		t.Errorf("the trunk has %q", landed)
	}
	f.Check("demo")
}

func TestManyAgentsAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	load.Work(t, f, load.ConnectAgents(t, f, 30), 12, 0)
	f.Check("demo")
}
