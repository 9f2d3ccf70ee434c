package agents

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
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
	t.Parallel()
	login := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account-1"}}`)) + "." + newKey()
	for _, c := range []struct{ harness, kind, model, key, path string }{
		{"codex", "openai", "scripted", newKey(), "/v1/responses"},
		{"codex", "chatgpt", "gpt-5.6-sol", login, "/v1/responses"},
		{"pi", "openai", "scripted", newKey(), "/v1/chat/completions"},
		{"pi", "anthropic", "claude-sonnet-4-5", newKey(), "/v1/messages"},
	} {
		t.Run(c.harness+"-"+c.kind, func(t *testing.T) {
			t.Parallel()
			leaked := rig.Secret()
			d := newFixture(t, c.harness, c.kind, c.key, provider.Commands(
				"rm -rf old; env; printf 'found\\n%s%s\\n' "+leaked[:10]+" "+leaked[10:], // Codex asks before an rm -rf
				`echo hello >greeting.txt; bailey place comment demo "$BAILEY_PLACE" 'I have greeted.'`))
			d.model = c.model // a harness works in another way with a model that it knows
			d.Admin.Run("memory", "add", "demo", "A greeting is written in lower case.").OK()
			run := d.end(d.start("greet", "Add a greeting\n\nKeep it short."), "succeeded")

			clone := d.Admin.Clone("demo", "--branch", "greet")
			d.holds(clone.Git("show").OK(), "    Add a greeting\n", "Bailey-Step: turn-2", "+hello")
			d.holds(d.Admin.Run("place", "show", "demo", "greet").OK(), "I have greeted.", "The task is done.") // a comment, and the description
			want := api.Tokens{Input: 3 * provider.InputTokens, Cached: 3 * provider.CachedTokens, Output: 3 * provider.OutputTokens, Total: 3 * perCall, Calls: 3}
			if len(run.Steps) != 3 || run.Usage.Tokens != want || len(run.Network) > 0 {
				t.Errorf("steps %+v, usage %+v, hosts %+v", run.Steps, run.Usage, run.Network)
			}
			for _, r := range d.provider.Requests() {
				if r.Key != c.key || r.Path != c.path || c.kind == "chatgpt" && r.Header.Get("Chatgpt-Account-Id") != "account-1" {
					t.Errorf("the provider got %s with %v", r.Path, r.Header)
				}
			}
			d.holds(d.provider.Requests()[0].Body, "Keep it short.", "Indent with tabs", "Prepares a release", "written in lower case", "Do not push", c.model)
			d.holds(d.Admin.Run("run", "transcript", "demo", run.ID).OK(),
				"turn-1, 120 tokens\n  user:\n    Add a greeting", "_API_KEY=bailey-gateway", "found\n    [secret]", "echo hello", "assistant:\n    The task is done.")
			d.holds(d.Admin.Run("run", "logs", "demo", run.ID).OK(), "echo hello", "The task is done.")
			d.keptNowhere(c.key)
			d.keptNowhere(leaked)
			d.Check("demo")
		})
	}
}

func TestFilesAndConversationSurviveACrashAndRewindInAFork(t *testing.T) {
	withEach(t, func(t *testing.T, open func(provider.Script) *fixture) {
		third := newGate()
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case strings.HasPrefix(r.Prompts[len(r.Prompts)-1], "Another way") && r.Since == 0: // a later brief quotes it
				return provider.Reply{Command: "echo other >>list"}
			case len(r.Results) == 2:
				third.pass(ctx)
			}
			return provider.Commands("echo one >>list; echo first-result", "echo two >>list; echo second-result")(ctx, r)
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
		d.holds(d.last().Body, "Count to two", "first-result", "second-result", "Do not push")

		if d.slow() { // it takes up a conversation as it just has, and continues in the story of test/triggers
			return
		}
		fork := rig.JSON[api.Run](d.Admin, "run", "fork", "demo", id, "other", "--after", "turn-1", "--prompt", "Another way").ID
		d.end(fork, "succeeded")
		if body := d.last().Body; d.file(fork, "list") != "one\nother" || !strings.Contains(body, "first-result") || strings.Contains(body, "second-result") {
			t.Errorf("the fork has the file %q and the results %q", d.file(fork, "list"), d.last().Results)
		}

		next := d.start("count", "The reviewer wants no change", "--continue")
		d.end(next, "succeeded")
		d.holds(d.last().Body, "Count to two", "second-result", "The reviewer wants no change")
		if turns := rig.JSON[api.Transcript](d.Admin, "run", "transcript", "demo", next).Turns; len(turns) != 1 || len(turns[0].Entries) != 2 {
			t.Errorf("the transcript of a run that continues: %+v", turns)
		}
	})
}

func TestEventsSteerAnAgentAndWakeIt(t *testing.T) {
	withEach(t, func(t *testing.T, open func(provider.Script) *fixture) {
		first := newGate()
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case r.Heard("it is green"):
				return provider.Reply{Text: "Done."}
			case r.Heard("wait for the build"):
				return provider.Reply{Command: "echo kept >note; bailey wait built"}
			}
			first.pass(ctx)
			return provider.Reply{Text: "Nothing to do."}
		})
		id := d.start("steered", "Look around")
		first.await(t)
		maintainer := d.Human("maintainer")
		d.Admin.Run("repo", "grant", "demo", "maintainer", "maintainer").OK()
		d.holds(maintainer.Run("run", "send", "demo", id, "steer", "work for me").Stderr, "admin:mock, which is not shared with you")
		d.Admin.Run("run", "send", "demo", id, "steer", "wait for the build").OK()
		close(first.open)
		rig.Eventually(t, "the agent sleeps", func() bool { return d.show(id).WaitingFor == "built" })
		calls := len(d.provider.Requests())
		d.Admin.Run("run", "send", "demo", id, "built", "it is green").OK()
		d.end(id, "succeeded")
		if len(d.provider.Requests()) != calls+1 || d.file(id, "note") != "kept" || strings.Count(d.last().Body, "it is green") != 1 {
			t.Errorf("after waking: %d calls, the prompts %q", len(d.provider.Requests())-calls, d.last().Prompts)
		}
	})
}

func TestAFailureNamesItsCauseAndKeepsTheTurns(t *testing.T) {
	withEach(t, func(t *testing.T, open func(provider.Script) *fixture) {
		leaked := rig.Secret()
		var brokeOff atomic.Bool
		d := open(func(ctx context.Context, r provider.Request) provider.Reply {
			switch {
			case r.Key == "wrong-key":
				return provider.Reply{Status: http.StatusUnauthorized, Text: "bad key " + r.Key}
			case r.Key == "poor-key" && len(r.Results) > 0 && r.Path == "/v1/messages": // Codex would try again for seconds
				return provider.Reply{Status: http.StatusOK, Text: "no such model"}
			case r.Key == "poor-key" && len(r.Results) > 0:
				return provider.Reply{Status: http.StatusBadRequest, Text: "no such model"}
			case r.Key == "short-key":
				return provider.Reply{Command: "echo half >>list", CutOff: true}
			case len(r.Results) == 1 && !brokeOff.Swap(true):
				return provider.Reply{Text: "Half a", BreakOff: true}
			case len(r.Results) == 2 && !r.Heard("The Jailer refused"):
				return provider.Reply{Text: "I have kept the token."}
			}
			return provider.Commands("echo one >>list", fmt.Sprintf("printf %%s%%s %s %s >token", leaked[:10], leaked[10:]))(ctx, r)
		})
		kind, id := rig.JSON[[]api.Model](d.Admin, "model", "list")[0].Kind, ""
		attempts := []struct{ key, budget, reason string }{
			{d.key, "100", "spent its budget: 120 of 100 tokens"}, {"wrong-key", "100000", "did not accept its key"},
			{"short-key", "5000", "budget of 5000\nhint: go on from its recorded steps with `run retry demo "},
			{"poor-key", "100000", ": no such model"}, {d.key, "100000", ""},
		}
		if d.slow() { // on the gateway's own refusals the driver ends any harness in the same way
			attempts = attempts[2:]
		}
		for _, a := range attempts {
			d.Admin.Run("model", "add", "mock", "--replace", "--kind", kind, "--url", d.provider.URL, "--key", a.key).OK()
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
		d.holds(d.Admin.Run("run", "logs", "demo", id).OK(), "trying again")
		if files := d.Admin.Run("run", "files", "demo", id).OK(); d.file(id, "list") != "one" || strings.Contains(files, "token") || !d.last().Heard("The Jailer refused") {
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
