package browser_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// pushPlace opens a Place with one commit on the trunk, or replaces the one that it has.
func pushPlace(c *rig.Clone, name, title string, files rig.Files) rig.Result {
	c.Git("checkout", "--quiet", "-B", "work", "origin/main").OK()
	c.Commit(title, files)
	return c.Git("push", "--force", "-o", "title="+title, "origin", "HEAD:refs/heads/"+name)
}

// startWithAgent gives a forge with the repository demo, and an agent's clone of it.
func startWithAgent(t *testing.T) (*rig.Forge, *rig.Clone) {
	t.Helper()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"}, agent)
	return f, agent.Clone("demo")
}

func placeNamed(f *rig.Forge, name string) api.PlaceDetail {
	return rig.JSON[api.PlaceDetail](f.Admin, "place", "show", "demo", name)
}

func boxOf(name string) string { return `input[aria-label="Select ` + name + `"]` }

func TestInboxIsLiveAndKeepsWhatTheReaderDid(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Sees("Nothing waits for you")

	pushPlace(work, "first", "The first change", rig.Files{"a": "a\n"}).OK()
	tab.Sees("The first change")
	tab.Press("jx")
	tab.Sees("1 selected")

	pushPlace(work, "held", "A held change", rig.Files{".agents/setup": "#!/bin/sh\n"}).Refused("held")
	tab.Sees("Held pushes", "A held change")
	tab.Until(`document.activeElement.querySelector('` + boxOf("first") + `').checked`)

	tab.Click("Discard…")
	tab.Type("[name=reason]", "Half a thou")
	pushPlace(work, "second", "The second change", rig.Files{"b": "b\n"}).OK()
	tab.Sees("The second change")
	tab.Press("ght")
	tab.Until(`document.activeElement.value === "Half a thought"`)

	// The tick was for the head that was shown.
	pushPlace(work, "first", "The first change, revised", rig.Files{"a": "other\n"}).OK()
	tab.Sees("revised")
	tab.Lacks("1 selected")

	tab.Press(kb.Escape + "?")
	tab.Sees("Keyboard shortcuts", "Select the item")
	tab.Inspect("shortcuts")
	tab.LeaveAnyway(func() { // with the reason unsent
		tab.Press(kb.Escape + "gh")
		tab.Until(`location.pathname === "/-/repos"`)
	})

	// An open page does not hold up the server's end, and catches up after a restart.
	tab.Go("/")
	pushPlace(work, "third", "The third change", rig.Files{"c": "c\n"}).OK()
	tab.Sees("The third change")
	tab.ExpectLostConnection()
	f.Stop()
	tab.Sees("not being kept up to date")
	f.Start()
	pushPlace(work, "fourth", "The fourth change", rig.Files{"d": "d\n"}).OK()
	tab.Sees("The fourth change")
	tab.Lacks("not being kept up to date")
}

func TestInboxDecidesSeveralAtOnce(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	for _, name := range []string{"one", "two", "three", "four"} {
		pushPlace(work, name, "Change "+name, rig.Files{name: name}).OK()
	}
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Click(boxOf("one"))
	tab.Press(kb.Enter) // which must not promote it yet
	tab.Click(boxOf("two"))
	tab.Follow("Promote")
	tab.Sees("2 were promoted")
	if one, two, three := placeNamed(f, "one"), placeNamed(f, "two"), placeNamed(f, "three"); one.State != "promoted" || two.State != "promoted" || three.State != "open" {
		t.Fatalf("the Places are %s, %s and %s", one.State, two.State, three.State)
	}

	// Without script the page goes out of date, and so shows that a decision is about the head that was seen.
	tab.WithoutScript()
	for _, press := range [][]string{{"Promote"}, {"Discard…", "Discard the selected"}} {
		tab.Go("/")
		tab.Click(boxOf("three"))
		tab.Press(kb.Enter)
		pushPlace(work, "three", "Change three", rig.Files{"three": "unseen before " + press[0]}).OK()
		if len(press) > 1 {
			tab.Click(boxOf("four"))
			tab.Click(press[0])
			tab.Type("[name=reason]", "Not needed any more")
		}
		wantStatus(t, tab.Follow(press[len(press)-1]), http.StatusConflict)
		tab.Sees("1 decision was refused", "demo:three")
	}
	tab.Until(`document.querySelector("textarea").value === "Not needed any more"`)
	if three, four := placeNamed(f, "three"), placeNamed(f, "four"); three.State != "open" || four.Reason != "Not needed any more" {
		t.Fatalf("three is %s, and four is %s because of %q", three.State, four.State, four.Reason)
	}
}

func TestDecideAHeldPush(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "wanted", "Install the linter", rig.Files{".agents/setup": "#!/bin/sh\necho install the linter\n"}).Refused("held")
	pushPlace(work, "unwanted", "Loosen the policy", rig.Files{".bailey/policy.yaml": "max_file_size: 1GB\n"}).Refused("held")

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Follow("Install the linter")
	tab.Sees("sensitive-path", ".agents/setup", "echo install the linter")

	writer := chrome.SignIn(t, f, work.Actor)
	writer.Go(tab.Path())
	writer.Sees("sensitive-path", "A maintainer can read it")
	writer.Lacks("echo install the linter")

	tab.Follow("Promote")
	tab.Sees("The push is promoted", "decided by admin")
	writer.Sees("decided by admin")

	tab.Go("/")
	tab.Follow("Loosen the policy")
	writer.Go(tab.Path())
	tab.Click("Discard")
	tab.Type("[name=reason]", "Files stay small.")
	tab.Follow("Discard this push")
	tab.Sees("The push is discarded")
	writer.Sees("decided by admin", "Files stay small.")
	writer.Go("/")
	writer.Sees("Waiting for you", "discarded by admin: Files stay small.")
	if open := rig.JSON[[]api.Place](f.Admin, "place", "list", "demo"); len(open) != 1 || open[0].Name != "wanted" {
		t.Fatalf("the open Places are %+v", open)
	}
}

func TestAHeldPushShowsAnEditThatItUndoes(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "notes", "Add notes", rig.Files{"notes": "notes\n"}).OK()
	work.Commit("Tidy up\n\nNothing to see.", rig.Files{".bailey/policy.yaml": "max_file_size: 1GB\n", "other": "beside the policy\n"})
	work.Git("revert", "--no-edit", "HEAD").OK()
	work.Git("push", "origin", "HEAD:notes").Refused("held")

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/notes")
	tab.Sees("is held, and is no part of this Place")
	tab.Inspect("place-with-held-push")
	tab.Follow("A push by agent-1")
	tab.Sees("2 commits", "Nothing to see.", "max_file_size: 1GB", "for the Place notes")
	tab.Inspect("push-undone")
	tab.Follow("Tidy up")
	tab.Sees("beside the policy", "alone")

	tab.Go("/")
	tab.Click(`[data-of="held"]`)
	tab.Click("Discard…")
	tab.Type("[name=reason]", "Leave the policy alone.")
	tab.Follow("Discard the selected")
	tab.Go("/demo/-/places/notes")
	tab.Sees("was discarded", "Leave the policy alone.")
}
