package browser_test

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestWatchALiveRun(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	run := rig.JSON[api.Run](work.Actor, "run", "start", "demo", "notes", "--", "sh", "-ec", `
		bailey step draft -- sh -c 'echo "line $((40+2))" > notes.txt; echo "drafted $((1+1))"'
		answer=$(bailey wait approval)
		bailey step publish -- echo "heard $answer"
		bailey wait late --timeout 1ms || true
		bailey wait never`)

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/runs")
	tab.Follow("notes")
	tab.Sees("waits for approval", "drafted 2")
	tab.Click("summary.step")
	tab.Sees("line 42")

	tab.Until(`document.querySelector("[name=event]").value === "approval"`)
	tab.Click("Send an event")
	tab.Click("[name=data]")

	// The event comes from elsewhere, so only a live page can show what follows.
	f.Admin.Run("run", "send", "demo", run.ID, "approval", "go ahead").OK()
	tab.Sees("waits for never", "line 42")
	tab.Until(`document.getElementById("log").textContent.match(/drafted 2/g).length === 1 && document.getElementById("log").textContent.includes("heard go ahead")`)
	tab.Until(`document.querySelector("#send summary.primary")`)
	if event := chrome.Eval[string](tab, `document.querySelector("[name=event]").value`); event != "approval" {
		t.Errorf("the form in use now sends %q", event)
	}

	f.Admin.Run("run", "send", "demo", run.ID, "nevr").OK()
	tab.Sees("answered", "timed out", "1 event that the run has not taken", "nevr")
	tab.Follow("Cancel the run")
	tab.Sees("The run is cancelled.", "cut off")
	tab.Lacks("waits for")
	tab.Inspect("run-cancelled")
	f.Admin.Run("run", "retry", "demo", run.ID).OK()
	tab.Lacks("The run is cancelled.")
	tab.Sees("waits for never")
	tab.Follow("Cancel the run")
	tab.Follow("Retry")
	tab.Sees("Attempt", "waits for never")
	tab.Until(`document.querySelector("[name=event]").value === "never"`)
	tab.Click("Send an event")
	tab.Follow("Send")
	tab.Sees("succeeded")

	tab.Click("Fork")
	tab.Sees("The fork runs as admin, with your rights, not as agent-1")
	tab.Type("[name=place]", "other-notes")
	tab.Type("[name=script]", `echo "forked with $(cat notes.txt)"`)
	tab.Follow("Start the fork")
	tab.Sees("Run in other-notes", "forked with line 42", "succeeded")
}

func TestAnswerAScriptsQuestion(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	run := rig.JSON[api.Run](work.Actor, "run", "start", "demo", "paint", "--", "sh", "-ec", `colour=$(bailey ask 'Which colour?'); echo "painted $colour"`)
	page := "/demo/-/runs/" + run.ID

	other := f.Human("other")
	f.Admin.Run("repo", "grant", "demo", "other", "writer").OK()
	tab := chrome.SignIn(t, f, other)
	tab.Go(page)
	tab.Until(`document.getElementById("question") && !document.getElementById("answer")`)
	tab.Sees("This run belongs to agent-1")

	tab = chrome.SignIn(t, f, f.Admin)
	tab.Go(page)
	tab.Type("#answer textarea", "dark green")
	tab.Lacks("Send an event")
	tab.Inspect("run-asking")
	tab.Follow("Answer")
	tab.Sees("painted dark green", "succeeded")
	tab.Until(`!document.getElementById("answer")`)
}
