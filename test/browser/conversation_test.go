package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// showsOnce waits until a phrase stands exactly once on the page.
func showsOnce(tab *chrome.Tab, phrase string) {
	tab.Until(fmt.Sprintf(`document.body.innerText.split(%q).length === 2`, phrase))
}

func TestAReplyStreamsWithoutSecretsOrOutsideImages(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	f.Admin.Run("secret", "set", "demo", "PHRASE", "--value", "correct horse battery staple", "--for", "runs").OK()
	tab, outsider := chrome.SignIn(t, f, f.Admin), f.Human("outsider")
	for _, dialect := range provider.Dialects() {
		address, pieces := provider.Trickle(t)
		secret, key := rig.Secret(), "plain-words-make-a-poor-key"
		f.Admin.Run("model", "add", dialect.Name, "--kind", dialect.Kind, "--url", address, "--key", key).OK()
		id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", dialect.Name, "--model", dialect.Name, "--", "sh", "-c", dialect.Command).ID
		tab.Go("/demo/-/runs/" + id)

		// Each piece has whole words before the start of a secret, so the page has had that start when it shows them.
		for _, step := range []struct{ piece, shown string }{
			{"I **found** " + secret[:20], "I found"},
			{secret[20:] + " and " + key[:14], "I found [secret] and"},
			{key[14:] + " in ![a chart](https://images.example.com/chart.png) <b>here</b> ", "I found [secret] and [key hidden] in a chart <b>here</b>"},
			{"or correct horse bat", "I found [secret] and [key hidden] in a chart <b>here</b> or"},
			{"tery staple too ", "I found [secret] and [key hidden] in a chart <b>here</b> or [secret] too"},
		} {
			pieces <- step.piece
			tab.Until(fmt.Sprintf(`document.getElementById("drafts").innerText.trim() === %q`, step.shown))
			if said := f.Admin.Run("run", "reply", "demo", id).OK(); strings.Contains(said, secret[:8]) || strings.Contains(said, key[:8]) || !strings.Contains(said, "found") {
				t.Errorf("%s: the reply is %q", dialect.Name, said)
			}
		}
		tab.Until(`document.querySelector("#drafts strong") && !document.querySelector("#drafts img, #drafts b")`)
		outsider.Run("run", "reply", "demo", id).Refused("no repository")
		f.Admin.Run("run", "cancel", "demo", id).OK()
		tab.Sees("cancelled")
	}
}

func TestTalkToAnAgent(t *testing.T) {
	t.Parallel()
	steered := make(chan struct{})
	model := provider.Start(func(ctx context.Context, r provider.Request) provider.Reply {
		switch done := len(r.Results); {
		case done == 0:
			return provider.Reply{Text: "I will <b>look</b> at the orchard first.", Command: "echo $((6 * 7)) apples"}
		case done == 1:
			return provider.Reply{Text: "Now I run the **tests**.",
				Command: `until bailey place show demo "$BAILEY_PLACE" | grep -q Proceed; do sleep 0.2; done; echo 'FAIL: TestCount wants 42'; exit 3`}
		case done == 2:
			select {
			case <-steered:
			case <-ctx.Done():
			}
			return provider.Reply{Command: `bailey ask 'Should windfalls count?'`}
		case done == 3:
			return provider.Reply{Command: "echo 42 >count.txt"}
		case r.Heard("Count the pears") && done == 4:
			return provider.Reply{Command: "echo 7 >>count.txt"}
		case r.Heard("Count the pears"):
			return provider.Reply{Text: "So are the pears."}
		}
		return provider.Reply{Text: "They are counted:\n\n- `count.txt` has the total\n- windfalls are left out"}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	f.Admin.Run("memory", "add", "demo", "Apples are counted by the crate.").OK()
	f.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "none").OK()
	f.Admin.Run("model", "price", "mock/scripted", "--input", "1000", "--output", "1000").OK()
	id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "count", "--harness", "codex", "--model", "mock/scripted", "--budget", "100",
		"--prompt", "Count the apples\n\nPut the total in `count.txt`.").ID
	page := "/demo/-/runs/" + id

	tab := chrome.SignIn(t, f, f.Admin)
	f.Admin.Run("run", "wait", "demo", id).Refused("spent its budget")
	tab.Go(page)
	tab.Sees("I will <b>look</b> at the orchard first.", "120 of 100", "0.12")
	showsOnce(tab, "Count the apples")
	showsOnce(tab, "Put the total in count.txt.")
	tab.Lacks("by the crate")
	tab.Click(".turn .tool-call:has(.mono) > summary")
	tab.Sees("42 apples")
	tab.Click("#raise > summary")
	tab.Type(`[name="budget"]`, "5000")
	tab.Follow("Go on")

	tab.Until(`document.querySelector("#drafts strong")?.innerText === "tests"`) // while its command runs, so before its turn
	tab.Until(`document.querySelector("#drafts .under-way")?.innerText.startsWith("until bailey place show")`)
	tab.Inspect("agent-calling")
	f.Admin.Run("place", "comment", "demo", "count", "Proceed.").OK()
	tab.Until(`document.querySelector(".tool-call.bad")`)
	showsOnce(tab, "Now I run the tests.")
	showsOnce(tab, "until bailey place show")
	tab.Type("#message textarea", "Leave the *fence* alone.")
	tab.Follow("Steer")
	tab.Sees("Leave the fence alone.", "has not answered this yet")
	tab.Inspect("agent-working")
	close(steered)

	tab.Until(`document.getElementById("question")?.innerText.includes("Should windfalls count?")`)
	tab.Inspect("agent-asking")
	tab.Type("#message textarea", "No, only picked ones.")
	tab.Follow("Answer")
	tab.Sees("windfalls are left out", "1 changed file", "Review", "Continue")
	showsOnce(tab, "Leave the fence alone.")
	showsOnce(tab, "No, only picked ones.")
	showsOnce(tab, "They are counted")
	tab.Lacks("sent the event")
	tab.Lacks("this yet")
	tab.Until(`document.querySelectorAll(".tool-call.bad").length === 1`) // asking is no failure
	tab.Click(".tool-call.bad > summary")
	tab.Inspect("agent-run")
	tab.Follow("See the whole diff")
	tab.Sees("count.txt", "+1")
	tab.Inspect("agent-changes")
	tab.Follow("Log")
	tab.Follow("Attempt 1")
	tab.Sees("spent its budget")

	writer := f.Human("writer")
	f.Admin.Run("repo", "grant", "demo", "writer", "writer").OK()
	other := signInPlainly(t, f, writer)
	wantStatus(t, other.send("POST", page+"/message", url.Values{"csrf": {other.formToken()}, "text": {"Spend more."}}).status, http.StatusForbidden)

	tab.Go(page)
	tab.Type("#message textarea", "Count the pears too.")
	tab.Follow("Continue")
	tab.Sees("So are the pears.", "Runs in this Place", "Review")
	if last := model.Requests()[len(model.Requests())-1]; !last.Heard("Count the apples") || !last.Heard("only picked ones") || !last.Heard("fence") {
		t.Errorf("the conversation has lost a part: %q", last.Prompts)
	}
}

func TestAMessageSetsAStoppedAgentGoingWithItsFiles(t *testing.T) {
	t.Parallel()
	model := provider.Start(func(ctx context.Context, r provider.Request) provider.Reply {
		if len(r.Results) == 0 {
			return provider.Reply{Command: "echo kept >draft.txt"}
		}
		if !r.Heard("Stop there") {
			<-ctx.Done()
		}
		return provider.Reply{Text: "I have stopped."}
	})
	t.Cleanup(model.Close)
	f := rig.Start(t, "--mount", rig.Harnesses(t))
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	f.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", model.URL, "--key", "none").OK()
	id := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "draft", "--harness", "codex", "--model", "mock/scripted", "--prompt", "Write a draft").ID
	rig.Eventually(t, "the second call", func() bool { return len(model.Requests()) == 2 })
	f.Admin.Run("run", "cancel", "demo", id).OK()

	admin := signInPlainly(t, f, f.Admin)
	say := func(text string) int {
		return admin.send("POST", "/demo/-/runs/"+id+"/message", url.Values{"csrf": {admin.formToken()}, "text": {text}}).status
	}
	wantStatus(t, say("Use "+rig.Secret()), http.StatusForbidden)
	if run := rig.JSON[api.Run](f.Admin, "run", "show", "demo", id); run.State != "cancelled" {
		t.Errorf("a refused message left the run %s", run.State)
	}
	wantStatus(t, say("Stop there."), http.StatusSeeOther)
	f.Admin.Run("run", "wait", "demo", id).OK()
	if got := f.Admin.Clone("demo", "--branch", "draft").Git("show", "HEAD:draft.txt").OK(); got != "kept" {
		t.Errorf("the draft is %q", got)
	}
}

func TestAScriptsPageOpensItsFailureAndGivesMoreTime(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	id := rig.JSON[api.Run](work.Actor, "run", "start", "demo", "release", "--", "sh", "-ec", `
		bailey step build -- sh -c 'echo 1.4.0 >VERSION; echo built'
		bailey step test -- sh -c 'bailey place show demo release | grep -q Fixed || { echo "FAIL: $((1+1)) tests"; exit 1; }; echo "$((20+2)) passed"'`).ID
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/runs/" + id)
	tab.Until(`document.querySelector(".timeline details[open]")?.innerText.includes("FAIL: 2 tests")`)
	tab.Inspect("script-failed")

	f.Admin.Run("place", "comment", "demo", "release", "Fixed.").OK()
	tab.Click("Retry with more time")
	chrome.Eval[string](tab, `document.querySelector("[name=timeout]").value = "3h"`)
	tab.Follow("Go on")
	tab.Sees("22 passed", "of 3h", "Review")
	tab.Lacks("FAIL: 2")
	tab.Follow("Attempt 1")
	tab.Sees("FAIL: 2 tests")
	tab.Lacks("22 passed")
}

func TestAskingAnIdleAgentForAReviewSaysWhyItWillNotStart(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	f.Admin.Run("repo", "grant", "demo", f.Admin.Agent("agent-2").Name, "writer").OK()
	pushPlace(work, "feature", "Add a file", rig.Files{"new.txt": "new\n"}).OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/feature")
	tab.Click("Ask for a review, or hand it over")
	tab.Type("#request-review [name=reviewer]", "agent-2")
	tab.Follow("Ask")
	tab.Sees("will not start agent-2 on this review", "can press “Set up an agent” in the repository's settings")
}
