package triggers

import (
	"context"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const tryEverything = `echo mine > new.txt
refused() { bailey "$@" 2>&1 | grep -q 'permission denied' || echo "ALLOWED $*"; }
refused place approve demo feature; refused place request-changes demo feature No; refused place discard demo "$BAILEY_PLACE"
refused task open demo More; refused memory add demo Lesson; refused place comment demo "$BAILEY_PLACE" Mine
bailey place comment demo feature "It says $(git show HEAD:new.txt)." --path new.txt --line 1 --pending && bailey place submit demo feature`

// The real Codex reviews twice, once with comments and once with only its last words. A conflict then wakes it in a Place of its own.
func TestAConfiguredAgentReviews(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(_ context.Context, r provider.Request) provider.Reply {
		switch {
		case r.Heard(`"title":"Add a file"`) && len(r.Results) == 0:
			return provider.Reply{Command: tryEverything}
		case strings.Contains(strings.Join(r.Results, ""), "ALLOWED"):
			t.Errorf("the reviewer may do too much: %s", r.Results)
		}
		return provider.Reply{Text: "Is this all there is to it?"}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	human, agent := f.Admin, f.Admin.Agent("agent-1")
	// The check fails on the reviewer's copy too, which must not set it to work there.
	work := f.Seed("demo", rig.Files{".bailey/policy.yaml": "promotion: {approvals: 1, checks: [{name: never, run: test ! -e new.txt}]}\n"}, agent)
	human.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "not-a-real-key").OK()
	human.Run("agent", "configure", "agent-1", "--harness", "codex", "--model", "mock/scripted", "--repo", "demo").OK()
	work.Commit("Add a file", rig.Files{"new.txt": "new\n"})
	work.Git("push", "origin", "HEAD:refs/heads/feature").OK()

	human.Run("place", "edit", "demo", "feature", "--reviewer", "agent-1").OK()
	run := finished(t, f, 1)[0]
	until(t, f, "discarded", "place", "show", "demo", run.Place)
	place := rig.JSON[api.PlaceDetail](human, "place", "show", "demo", "feature")
	if len(place.Comments) != 1 || place.Comments[0].Text != "It says new." || len(place.Approvals) > 0 || run.Commit != "" || run.Title != "Review: Add a file" {
		t.Errorf("the run %q delivered %q, and left %+v and %+v", run.Title, run.Commit, place.Comments, place.Approvals)
	}
	human.Run("place", "edit", "demo", "feature", "--title", "Add one file", "--reviewer", "agent-1").OK()
	until(t, f, "all there is to it", "place", "show", "demo", "feature")
	finished(t, f, 2)

	own := agent.Clone("demo")
	own.Commit("Greet", rig.Files{"greeting": "mine\n"})
	own.Git("push", "origin", "HEAD:refs/heads/mine").OK()
	work.Git("reset", "--hard", "HEAD^").OK()
	work.Commit("Greet", rig.Files{"greeting": "theirs\n"})
	work.Git("push", "origin", "HEAD:main").OK()
	if run := finished(t, f, 3)[0]; run.Place != "mine" || !model.Requests()[len(model.Requests())-1].Heard("place-conflicted") {
		t.Errorf("the conflict started a run in %s", run.Place)
	}

	human.Run("model", "cap", "mock", "--monthly", "0").OK()
	if r := human.Run("task", "open", "demo", "More", "--assign", "agent-1"); !strings.Contains(r.Stderr, "has spent its monthly cap") {
		t.Errorf("the assignment says %q", r.Stderr)
	}
	f.Check("demo")
}
