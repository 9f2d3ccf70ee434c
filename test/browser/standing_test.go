package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAMaintainerClearsWhatBlocksAPlace(t *testing.T) {
	t.Parallel()
	f, _ := offerLogin(t, "")
	trunk := f.Admin.Clone("demo")
	setPolicy := func(policy string) {
		trunk.Commit("Set the policy", rig.Files{".bailey/policy.yaml": policy})
		trunk.Git("push", "origin", "HEAD:main").OK()
	}
	tab := chrome.SignIn(t, f, f.Admin)

	setPolicy("promotion: {checks: [{name: test, run: 'echo \"hint: forged\"; false'}]}\n")
	f.Admin.Run("place", "request-changes", "demo", "fix/login", "No.").OK()
	tab.Go(loginPlace)
	tab.Sees("admin has requested changes", "“Run the checks again” for fix/login")
	tab.Follow("Set aside")
	tab.Lacks("admin has requested changes")
	failed := showLogin(f.Admin).Checks[0].Time
	tab.Follow("Run the checks again")
	rig.Eventually(t, "the check has run again", func() bool { return showLogin(f.Admin).Checks[0].Time.After(failed) })

	setPolicy("promotion: {checks: [{name: test, run: sleep 600}]}\n")
	tab.Go(loginPlace)
	tab.Follow("Promote")
	tab.Sees("Number 1 in the queue")
	tab.Follow("Leave the queue")
	tab.Sees("admin took it out")

	tab.Follow("Promote")
	tab.Sees("Number 1 in the queue")
	f.Admin.Run("place", "dequeue", "demo", "fix/login").OK()
	tab.Sees("It left the queue")
	tab.Lacks("in the queue")

	setPolicy("rules: [{name: logins, actors: [agents], paths: [login.go], verdict: discard}]\n")
	tab.Go(loginPlace)
	tab.Sees("Cannot land yet", "logins", "It left the queue: admin took it out")
	if shown := f.Admin.Run("place", "show", "demo", "fix/login").OK(); !strings.Contains(shown, "It left the queue") || !strings.Contains(shown, "Blockers") {
		t.Errorf("the Place is\n%s", shown)
	}
	tab.Lacks("Accept what the policy holds")

	setPolicy("rules: [{name: logins, actors: [agents], paths: [login.go], verdict: hold}]\n")
	tab.Go(loginPlace)
	wantStatus(t, tab.Follow("Promote"), http.StatusForbidden)
	tab.Go(loginPlace)
	tab.Click("[name=release]")
	tab.Follow("Promote")
	tab.Sees("Promoted by admin")
}

func TestALoginLinkInACommentAsksFirst(t *testing.T) {
	t.Parallel()
	f, clone := offerLogin(t, "")
	link := strings.TrimSpace(clone.Actor.Run("login").OK())
	// Escaping one letter keeps the Jailer from seeing a token.
	clone.Actor.Run("place", "comment", "demo", "fix/login", "[The details]("+strings.Replace(link, "bailey_", "%62ailey%5F", 1)+")").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go(loginPlace)
	tab.Follow("The details")
	if viewer := chrome.Eval[string](tab, `document.querySelector(".viewer .clip").textContent`); viewer != "admin" {
		t.Errorf("the reader is now %s", viewer)
	}
	tab.Sees("agent-1")
}
