package agents

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const perCall = provider.InputTokens + provider.OutputTokens

func TestAHarnessFinishesATaskWithAKeyThatItNeverSees(t *testing.T) {
	otherKinds := []row{
		{"codex", "chatgpt", "gpt-5.6-sol", "/v1/responses"},
		{"opencode", "anthropic", "claude-sonnet-5", "/v1/messages"},
		{"pi", "openai", "scripted", "/v1/chat/completions"},
	}
	withEach(t, slices.Concat(table, otherKinds), func(t *testing.T, open func(provider.Script) *fixture) {
		leaked := rig.Secret()
		d := open(provider.Commands(
			"rm -rf old; env; printf 'found\\n%s%s\\n' "+leaked[:10]+" "+leaked[10:], // Codex asks before an rm -rf
			`echo hello >greeting.txt; bailey place comment demo "$BAILEY_PLACE" 'I have greeted.'`))
		d.Admin.Run("memory", "add", "demo", "A greeting is written in lower case.").OK()
		run := d.end(d.start("greet", "Add a greeting\n\nKeep it short."), "succeeded")

		clone := d.Admin.Clone("demo", "--branch", "greet")
		d.holds(clone.Git("show").OK(), "    Add a greeting\n", "Bailey-Step: turn-2", "+hello")
		if changed := clone.Git("diff", "--name-only", "origin/main", "HEAD").OK(); changed != "greeting.txt" {
			t.Errorf("the Place changes %q", changed)
		}
		d.holds(d.Admin.Run("place", "show", "demo", "greet").OK(), "I have greeted.", "The task is done.") // a comment, and the description
		want := api.Tokens{Input: 3 * provider.InputTokens, Cached: 3 * provider.CachedTokens, Output: 3 * provider.OutputTokens, Total: 3 * perCall, Calls: 3, Unpriced: 3 * perCall}
		if len(run.Steps) != 3 || run.Usage.Tokens != want || len(run.Network) > 0 {
			t.Errorf("%d steps, usage %+v, hosts %+v", len(run.Steps), run.Usage, run.Network)
		}
		for _, r := range d.provider.Requests() {
			if r.Key != d.key || r.Path != d.path || d.kind == "chatgpt" && r.Header.Get("Chatgpt-Account-Id") != "account-1" {
				t.Errorf("the provider got %s with %v", r.Path, r.Header)
			}
		}
		first := d.provider.Requests()[0].Body
		d.holds(first, "Keep it short.", "written in lower case", "Do not push", d.model)
		switch {
		case d.harness == "acp":
			d.holds(first, "AGENTS.md", ".agents/skills")
		case d.harness == "pi" && d.kind == "anthropic":
			d.holds(first, `"thinking":{"type":"adaptive"`)
			fallthrough
		default:
			d.holds(first, "Indent with tabs", "Prepares a release")
		}
		if d.path == "/v1/chat/completions" && strings.Contains(first, `"store"`) {
			t.Error("a server that is not OpenAI's was sent the field store")
		}
		var kinds []string
		for _, turn := range d.turns(run.ID) {
			for _, e := range turn.Entries {
				kinds = append(kinds, turn.Step+" "+e.Kind)
			}
		}
		if !slices.Equal(kinds, []string{"turn-1 user", "turn-1 call", "turn-2 call", "turn-3 assistant"}) {
			t.Errorf("the transcript has %q", kinds)
		}
		d.holds(d.Admin.Run("run", "transcript", "demo", run.ID).OK(),
			"turn-1, 120 tokens\n  user:\n    Add a greeting", "BAILEY_MODEL="+d.model, "found\n    [secret]", "echo hello", "assistant:\n    The task is done.")
		d.holds(d.Admin.Run("run", "logs", "demo", run.ID).OK(), "echo hello", "The task is done.")
		if strings.Contains(d.last().Body, d.key) {
			t.Error("the agent's environment has the key")
		}
		d.keptNowhere(d.key)
		d.keptNowhere(leaked)
		d.Check("demo")
	})
}

func TestAHarnessUsesTheForgesToolsAndItsSubAgentsTakeNoTurn(t *testing.T) {
	withEach(t, rowsOf("claude", "codex", "opencode", "pi"), func(t *testing.T, open func(provider.Script) *fixture) {
		d := open(func(_ context.Context, r provider.Request) provider.Reply {
			offered := func(name string) string {
				if at := slices.IndexFunc(r.Tools, regexp.MustCompile(name).MatchString); at >= 0 {
					return r.Tools[at]
				}
				return ""
			}
			switch subAgent := offered("^(Agent|task)$"); {
			case !r.Heard("Leave a comment") && len(r.Results) == 0:
				return provider.Reply{Command: "echo aside >list"}
			case !r.Heard("Leave a comment"):
				return provider.Reply{Text: "I have made the list."}
			case len(r.Results) == 0:
				return provider.Reply{Tool: offered("bailey.*execute"), Command: `{"code":"return bailey.place.comment({repo: 'demo', place: 'tools', text: 'By MCP.'})"}`}
			case len(r.Results) == 1 && subAgent != "":
				kind := map[string]string{"Agent": "general-purpose", "task": "general"}[subAgent]
				return provider.Reply{Tool: subAgent, Command: `{"description":"List","prompt":"Make a list","subagent_type":"` + kind + `"}`}
			}
			return provider.Reply{Text: "Done."}
		})
		id := d.end(d.start("tools", "Leave a comment"), "succeeded").ID
		if !strings.Contains(d.Admin.Run("place", "show", "demo", "tools").OK(), "By MCP.") {
			t.Errorf("with the tools %q, the results are %q", d.last().Tools, d.last().Results)
		}
		if turns := d.turns(id); d.harness == "claude" || d.harness == "opencode" {
			if len(turns) != 3 || len(turns[1].Entries) != 1 || turns[1].Usage.Calls != 3 || d.file(id, "list") != "aside" {
				t.Fatalf("the turns are %+v", turns)
			}
			d.holds(turns[1].Entries[0].Result, "I have made the list.")
		}
	})
}

func TestFilesAndConversationSurviveACrashAndRewindInAFork(t *testing.T) {
	withEach(t, table, func(t *testing.T, open func(provider.Script) *fixture) {
		third, leaked := newGate(), rig.Secret()
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case r.Heard("Another way") && len(r.Results) == 1:
				return provider.Reply{Command: "echo other >>list"}
			case len(r.Results) == 2:
				third.pass(ctx)
			}
			return provider.Commands("echo one >>list; echo first-result "+leaked[:10]+"''"+leaked[10:], "echo two >>list; echo second-result; false")(ctx, r)
		})
		id := d.start("count", "Count to two")
		third.await(t)
		d.Kill()
		close(third.open)
		d.Start()
		run := d.end(id, "succeeded")
		var turnsBefore []int
		for _, r := range d.provider.Requests() {
			turnsBefore = append(turnsBefore, len(r.Results))
		}
		if !slices.Equal(turnsBefore, []int{0, 1, 2, 2}) || d.file(id, "list") != "one\ntwo" || run.Usage.Total != 3*perCall {
			t.Errorf("calls after %v turns, the file %q, %+v", turnsBefore, d.file(id, "list"), run.Usage)
		}
		d.holds(d.last().Body, "Count to two", "first-result [secret]", "second-result", "Do not push")
		if turns := d.turns(id); len(turns) != 3 || turns[1].Entries[0].Failed != (d.harness == "claude" || d.harness == "pi") {
			t.Errorf("the turns are %+v", turns)
		}

		fork := rig.JSON[api.Run](d.Admin, "run", "fork", "demo", id, "other", "--after", "turn-1", "--prompt", "Another way").ID
		d.end(fork, "succeeded")
		if body := d.last().Body; d.file(fork, "list") != "one\nother" || !strings.Contains(body, "first-result") || strings.Contains(body, "second-result") {
			t.Errorf("the fork has the file %q and the results %q", d.file(fork, "list"), d.last().Results)
		}

		next := d.start("count", "The reviewer wants no change", "--continue")
		d.end(next, "succeeded")
		d.holds(d.last().Body, "Count to two", "second-result", "The task is done.", "The reviewer wants no change")
		if turns := d.turns(next); len(turns) != 1 || len(turns[0].Entries) != 2 {
			t.Errorf("the transcript of a run that continues: %+v", turns)
		}
	})
}

func TestEventsSteerAnAgentAndWakeIt(t *testing.T) {
	withEach(t, table, func(t *testing.T, open func(provider.Script) *fixture) {
		first, second := newGate(), newGate()
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case strings.Contains(r.Body, "it is green"):
				return provider.Reply{Text: "Done."}
			case strings.Contains(r.Body, "wait for the build"):
				return provider.Reply{Command: "echo kept >note; bailey wait built"}
			case strings.Contains(r.Body, "keep busy"): // until it hears more, so that must reach it in the middle of its work
				second.pass(ctx)
				return provider.Reply{Command: "true"}
			}
			first.pass(ctx)
			return provider.Reply{Text: "Nothing to do."}
		})
		id := d.start("steered", "Look around")
		first.await(t)
		maintainer := d.Human("maintainer")
		d.Admin.Run("repo", "grant", "demo", "maintainer", "maintainer").OK()
		d.holds(maintainer.Run("run", "send", "demo", id, "steer", "work for me").Stderr, "admin:mock, which is not shared with you")
		d.Admin.Run("run", "send", "demo", id, "steer", "keep busy").OK()
		close(first.open)
		second.await(t)
		d.Admin.Run("run", "send", "demo", id, "steer", "wait for the build").OK()
		close(second.open)
		rig.Eventually(t, "the agent sleeps", func() bool { return d.show(id).WaitingFor == "built" })
		calls := len(d.provider.Requests())
		d.Admin.Run("run", "send", "demo", id, "built", "it is green").OK()
		d.end(id, "succeeded")
		if len(d.provider.Requests()) != calls+1 || d.file(id, "note") != "kept" {
			t.Errorf("after waking: %d calls, the prompts %q", len(d.provider.Requests())-calls, d.last().Prompts)
		}
		transcript := d.Admin.Run("run", "transcript", "demo", id).OK()
		for _, message := range []string{"keep busy", "wait for the build", "it is green"} {
			if sent, shown := strings.Count(d.last().Body, message), strings.Count(transcript, message); sent != 1 || shown != 1 {
				t.Errorf("%q was sent %d times, and is shown %d times in:\n%s", message, sent, shown, transcript)
			}
		}
	})
}

func TestAFailureNamesItsCauseAndKeepsTheTurns(t *testing.T) {
	withEach(t, rowsOf("claude", "codex", "opencode", "pi"), func(t *testing.T, open func(provider.Script) *fixture) {
		leaked := rig.Secret()
		var brokeOff atomic.Bool
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case r.Key == "wrong-key":
				return provider.Reply{Status: http.StatusUnauthorized, Text: "bad key " + r.Key}
			case r.Key == "poor-key" && len(r.Results) > 0 && strings.HasSuffix(t.Name(), "/pi-anthropic"): // which could take it for an empty reply
				return provider.Reply{Status: http.StatusOK, Text: "no such model"}
			case r.Key == "poor-key" && len(r.Results) > 0:
				return provider.Reply{Status: http.StatusBadRequest, Text: "no such model"}
			case r.Key == "short-key":
				return provider.Reply{Command: "echo half >>list", CutOff: true}
			case len(r.Results) == 1 && !brokeOff.Swap(true):
				return provider.Reply{Text: "Half a", BreakOff: true}
			case len(r.Results) == 2 && !strings.Contains(r.Body, "The Jailer refused"):
				return provider.Reply{Text: "I have kept the token."}
			}
			return provider.Commands("echo one >>list", fmt.Sprintf("printf %%s%%s %s %s >token", leaked[:10], leaked[10:]))(ctx, r)
		})
		id := ""
		attempts := []struct{ key, budget, reason string }{
			{d.key, "100", "spent its budget: 120 of 100 tokens"}, {"wrong-key", "100000", "did not accept its key"},
			{"short-key", "5000", "budget of 5000\nhint: go on from its recorded steps with `run retry demo "},
			{"poor-key", "100000", ": no such model"}, {d.key, "100000", ""},
		}
		if d.harness != "codex" { // on the gateway's own refusals the driver ends any harness in the same way
			attempts = attempts[2:]
		}
		for _, a := range attempts {
			d.Admin.Run("model", "add", "mock", "--replace", "--kind", d.kind, "--url", d.provider.URL, "--key", a.key).OK()
			if id == "" {
				id = d.start("thrifty", "Count", "--budget", a.budget)
			} else {
				d.Admin.Run("run", "retry", "demo", id, "--budget", a.budget).OK()
			}
			if a.reason != "" {
				d.holds(d.end(id, "failed").Reason, a.reason)
			}
		}
		d.end(id, "succeeded")
		if d.harness == "codex" || d.harness == "pi" { // the others do not say so
			d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "trying again")
		}
		if files := d.Admin.Run("run", "files", "demo", id).OK(); d.file(id, "list") != "one" || strings.Contains(files, "token") || !strings.Contains(d.last().Body, "The Jailer refused") {
			t.Errorf("the file %q among %s, after the prompts %q", d.file(id, "list"), files, d.last().Prompts)
		}
	})
}

func TestAHarnessOnTheForgesPathNeedsNoMountAndSleeps(t *testing.T) {
	t.Parallel()
	d := &fixture{Forge: rig.New(t, t.TempDir()), t: t, provider: provider.Start(provider.Commands("bailey sleep 1h")), harness: "codex", model: "scripted"}
	defer d.provider.Close()
	d.Prepare = func(server *exec.Cmd) {
		server.Env = append(server.Env, "PATH="+rig.Harnesses(t)+"/.bin:"+os.Getenv("PATH"))
	}
	d.Start()
	d.Seed("demo", repoFiles)
	d.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", d.provider.URL, "--key", "none").OK()
	id := d.start("idle", "Take a rest")
	rig.Eventually(t, "the agent sleeps", func() bool { return d.show(id).State == "sleeping" })
	if run := d.show(id); time.Until(run.WakesAt) < 30*time.Minute || len(d.provider.Requests()) != 1 {
		t.Errorf("it wakes at %v, after %d calls", run.WakesAt, len(d.provider.Requests()))
	}
}
