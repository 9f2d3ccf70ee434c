package browser_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// numbered is a file of 200 lines, of which some are replaced.
func numbered(edits map[int]string) string {
	var file strings.Builder
	for n := 1; n <= 200; n++ {
		if edit, ok := edits[n]; ok {
			file.WriteString(edit + "\n")
		} else {
			fmt.Fprintf(&file, "line %d.\n", n)
		}
	}
	return file.String()
}

func TestFindingOnesWayInADiff(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"a/deep/long.txt": numbered(nil), "b/old.txt": numbered(map[int]string{1: "to be renamed"})})
	clone := f.Admin.Clone("demo")
	clone.Git("mv", "b/old.txt", "b/new.txt").OK()
	edits := map[int]string{50: "first edit", 150: "second edit"}
	clone.Commit("Edit", rig.Files{"a/deep/long.txt": numbered(edits), "b/new.txt": numbered(map[int]string{1: "renamed"}), "c.txt": numbered(nil)})
	clone.Git("push", "origin", "HEAD:edit").OK()
	lastComment := func() api.Comment {
		comments := rig.JSON[api.PlaceDetail](f.Admin, "place", "show", "demo", "edit").Comments
		return comments[len(comments)-1]
	}
	tab := chrome.SignIn(t, f, f.Admin)
	comment := func(line, text string) {
		tab.Click(line)
		tab.Type(".draft textarea", text)
		tab.Click(".draft button")
		tab.Until(`!document.querySelector(".draft")`)
	}
	tab.Go("/demo/-/places/edit")
	tab.Sees("It conflicts with neither")

	// One hunk grows, and the other stays.
	long := `document.querySelector('` + fileCard("a/deep/long.txt") + `').innerText`
	tab.Click("↓ Show more")
	tab.Until(long + `.includes("line 73.") && !` + long + `.includes("line 74.") && !` + long + `.includes("line 145.")`)
	tab.Click("All 73")
	tab.Until(long + `.includes("line 145.") && ` + long + `.includes("line 60.") && !` + long + `.includes("line 45.")`)

	comment(fileCard("b/new.txt")+".del a", "Why this name?")
	if c := lastComment(); c.Path != "b/old.txt" || c.Side != "old" || c.Quote != "to be renamed" {
		t.Errorf("on a renamed file, the comment is %+v", c)
	}

	shown := `[...document.querySelectorAll(".file:not([hidden]), .tree a:not([hidden])")].map((e) => e.dataset.file ?? "entry").join()`
	tab.Press("f" + kb.Backspace + "deep" + kb.Enter) // unlike a keyboard, the driver also types the shortcut
	tab.Until(shown + ` === "entry,a/deep/long.txt"`)
	tab.Press("r")
	tab.Sees("1 reviewed")
	tab.Press("f" + kb.Escape + "h")
	tab.Until(shown + ` === "entry,entry,b/new.txt,c.txt"`)

	row := `document.querySelector('` + fileCard("c.txt") + `tr:nth-child(120)')`
	chrome.Eval[bool](tab, `!`+row+`.scrollIntoView()`)
	tab.Until(`document.querySelector(".tree [aria-current]").innerText === "c.txt"`)
	tab.Press("v")
	tab.Until(`document.querySelector(".split") && Math.abs(` + row + `.getBoundingClientRect().top - 72) < 40`)

	// After a rebase, a line that the new revision deletes is found in the revision that had it.
	clone.Git("checkout", "--detach", "origin/main").OK()
	clone.Commit("Add a heading", rig.Files{"a/deep/long.txt": "heading\n" + numbered(nil)})
	clone.Git("push", "origin", "HEAD:main").OK()
	edits[50] = "first edit, mended"
	clone.Commit("Edit again", rig.Files{"a/deep/long.txt": "heading\n" + numbered(edits)})
	clone.Git("push", "--force", "origin", "HEAD:edit").OK()
	tab.Go("/demo/-/places/edit")
	tab.Sees("since revision 1", "It conflicts with neither")
	comment(fileCard("a/deep/long.txt")+".del a", "This was better.")
	if c := lastComment(); c.Revision != 1 || c.Line != 50 || c.Quote != "first edit" {
		t.Errorf("between revisions, the comment is %+v", c)
	}
}

func TestASuggestionAppliesWithAClick(t *testing.T) {
	t.Parallel()
	f, clone := offerLogin(t, "")
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go(loginPlace)
	tab.Sees("It conflicts with neither")
	tab.Click(fileCard("login.go") + ".add a")
	tab.Click("Suggest a change")
	tab.Press(kb.Backspace + kb.Backspace)
	tab.Click(".draft button")
	tab.Sees("Apply the suggestion", "1 open")
	tab.Inspect("suggestion")
	tab.Follow("Apply the suggestion")
	tab.Sees("You applied the suggestion", "since revision 1", "admin applied a suggestion, as revision 2")
	clone.Git("fetch", "origin", "fix/login").OK()
	if got := clone.Git("show", "FETCH_HEAD:login.go").OK(); got != strings.TrimSpace(loginSource(5)) {
		t.Errorf("the file is\n%s", got)
	}

	tab.Press("R")
	tab.Type("#request-form textarea", "Add a test.")
	tab.Follow("Send the request")
	tab.Sees("admin requested changes to revision 2")

	// A refusal stays on the page, at its field, and through a live update.
	tab.Click("#people-forms summary")
	tab.Type("#hand-over [name=owner]", "nobody")
	wantStatus(t, tab.Follow("Hand over"), http.StatusNotFound)
	f.Admin.Run("place", "comment", "demo", "fix/login", "Meanwhile.").OK()
	tab.Sees("Meanwhile.")
	tab.Until(`document.querySelector("#hand-over #refusal") && document.activeElement.value === "nobody" && document.activeElement.ariaInvalid`)
	tab.Inspect("refusal")

	tab.Go("/demo/-/places")
	tab.Type("[name=owner]", "admin")
	tab.Sees("No Place is in this list")
	tab.Go("/demo/-/ledger?actor=admin&q=login")
	tab.Sees("admin applied a suggestion to the Place fix/login.", "agent-1, for admin, pushed fix/login.")
	tab.Lacks("created the repository")
}

func TestAPageDrawsOnlySomeOfManyComments(t *testing.T) {
	t.Parallel()
	f, _ := offerLogin(t, "")
	admin := signInPlainly(t, f, f.Admin)
	form := url.Values{"csrf": {admin.formToken()}, "place": {"fix/login"}, "path": {"login.go"}, "line": {"5"}}
	for i := range 110 {
		form.Set("text", fmt.Sprintf("Remark %d.", i))
		wantStatus(t, admin.send("POST", "/demo/-/place/comment", form).status, http.StatusSeeOther)
	}
	for query, shows := range map[string]bool{"": false, "?threads=100": true, "?path=login.go": true, "?thread=" + showLogin(f.Admin).Comments[0].ID: true} {
		if page := admin.send("GET", loginPlace+query, nil).body; strings.Contains(page, "Remark 0.") != shows || !strings.Contains(page, "110 threads") {
			t.Errorf("%q should show the first comment: %v", query, shows)
		}
	}
}

func TestAPhoneKeepsTheFileAndTheTreeInReach(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	files := rig.Files{"a.txt": numbered(nil), "b/c.txt": numbered(nil), "d.txt": numbered(nil)}
	for n := range 20 {
		files[fmt.Sprint("e/", n)] = "text\n"
	}
	pushPlace(work, "long", "Add files", files).OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Look(chrome.Phone)
	tab.Go("/demo/-/places/long")
	if order := chrome.Eval[string](tab, `[...document.querySelectorAll(".tree a")].map((a) => a.title).join()`); !strings.HasPrefix(order, "a.txt,b/c.txt,d.txt,e/") {
		t.Errorf("the tree has the order %s", order)
	}
	inReach := func(selector string) {
		t.Helper()
		tab.Until(`(({top, bottom}) => top >= 0 && bottom <= innerHeight)(document.querySelector('` + selector + `').getBoundingClientRect())`)
	}
	tab.Click(".tree-toggle")
	chrome.Eval[bool](tab, `!scrollTo(0, 0)`)
	inReach(".tree-toggle") // although the files start too low for the tree
	tab.Click(".tree-toggle")
	chrome.Eval[bool](tab, `!scrollTo(0, 2000)`)
	inReach(fileCard("a.txt") + "[data-mark]")
	inReach(".tree-toggle")
	tab.Click(".tree-toggle")
	tab.Click(`.tree [title="d.txt"]`)
	inReach(fileCard("d.txt") + "h3")
	tab.Until(`!document.querySelector(".tree").checkVisibility()`)
	tab.Click("Promote or discard ↑")
	inReach("#promote-button")
}

func TestTheKeysKeepOnesPlaceInALongFile(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	pushPlace(work, "long", "Add files", rig.Files{"a.txt": numbered(nil), "b.txt": numbered(nil), "c.txt": numbered(nil)}).OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/long")
	tab.Press("f" + kb.Backspace + "b.txt" + kb.Enter)
	chrome.Eval[bool](tab, `!document.querySelector(".diff-index [type=search]").focus()`)
	tab.Press(kb.Escape)
	tab.Until(`document.activeElement.dataset.file === "b.txt" && !document.querySelector(".file[hidden]")`)

	chrome.Eval[bool](tab, `!document.activeElement.querySelectorAll(".add a")[99].scrollIntoView()`)
	tab.Press("c" + kb.Enter + "Why?" + kb.Escape)
	if line := chrome.Eval[int](tab, `Number(document.querySelector(".file .draft [name=line]").value)`); line < 90 || line > 110 {
		t.Errorf("line %d was picked, with line 100 at the top of the screen", line)
	}
	tab.Press("xr")
	tab.Until(`document.querySelector(".file.reviewed")?.dataset.file === "b.txt" && document.querySelector(".file .draft textarea").value.trim() === "Why?"`)
	tab.Press("m" + kb.Escape + "a")
	tab.Until(`document.activeElement.id === "approve-button"`)
}
