// Package review tests Places from the outside: their life, their review, their checks and their tasks.
package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[string]rig.Command{"until": until, "branch": branch, "suggest": suggest})
}

// until PATTERN ARGS repeats a command of the forge until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern, actor := regexp.MustCompile(args[0]), rig.Of(ts).Actors[ts.Getenv("ACTOR")]
	var out string
	rig.Eventually(rig.Of(ts).T, "the output matches "+args[0], func() bool {
		out = actor.Run(args[1:]...).OK()
		return pattern.MatchString(out)
	})
	fmt.Fprintln(ts.Stdout(), out)
}

// suggest PLACE PATH LINE TEXT comments with a suggested change, and prints the comment's JSON.
func suggest(ts *testscript.TestScript, _ bool, args []string) {
	actor := rig.Of(ts).Actors[ts.Getenv("ACTOR")]
	fmt.Fprintln(ts.Stdout(), actor.Run("place", "comment", "demo", args[0], "Better:\n```suggestion\n"+args[3]+"\n```", "--path", args[1], "--line", args[2], "--json").OK())
}

// branch NAME PATH LINE... pushes one new commit on top of origin/main as a Place, and sets $HEAD.
func branch(ts *testscript.TestScript, _ bool, args []string) {
	clone := &rig.Clone{Dir: ts.MkAbs("."), Actor: rig.Of(ts).Actors[ts.Getenv("ACTOR")]}
	clone.Git("checkout", "--quiet", "-B", args[0], "origin/main").OK()
	ts.Setenv("HEAD", clone.Commit("Work on "+args[0], rig.Files{args[1]: strings.Join(args[2:], "\n") + "\n"}))
	clone.Git("push", "--force", "origin", args[0]).OK()
}

func TestOneOfTwentyConcurrentClaimsGetsATask(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agents := make([]*rig.Actor, 20)
	for i := range agents {
		agents[i] = f.Admin.Agent(fmt.Sprint("agent-", i))
	}
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agents...)
	id := rig.JSON[api.Task](f.Admin, "task", "open", "demo", "Mend the login").ID
	results := make([]rig.Result, len(agents))
	var all sync.WaitGroup
	for i, agent := range agents {
		all.Go(func() { results[i] = agent.Run("task", "claim", "demo", id) })
	}
	all.Wait()
	winner := rig.JSON[api.TaskDetail](f.Admin, "task", "show", "demo", id).Assignee
	if !slices.ContainsFunc(agents, func(a *rig.Actor) bool { return a.Name == winner }) {
		t.Fatalf("the task is with %q", winner)
	}
	for i, result := range results {
		if agents[i].Name == winner {
			result.OK()
		} else {
			result.Refused("claimed by " + winner + " until")
		}
	}
}
