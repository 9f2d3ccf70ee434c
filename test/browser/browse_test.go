package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestOutsideImagesLoadOnlyWhereAMaintainerLetThemIn(t *testing.T) {
	t.Parallel()
	var referrers sync.Map // by the path that was asked for
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		referrers.Store(r.URL.Path, r.Referer())
		fmt.Fprint(w, onePixel)
	}))
	defer host.Close()
	readme := func(name string) rig.Files { return rig.Files{"README.md": "![badge](" + host.URL + name + ")"} }
	const loaded = `document.querySelector(".document img")?.naturalWidth === 1`
	wantAsked := func(name string, want bool) {
		t.Helper()
		if referrer, asked := referrers.Load(name); asked != want || (asked && referrer != "") {
			t.Errorf("%s: asked for is %v, with the referrer %q", name, asked, referrer)
		}
	}

	f := rig.Start(t)
	clone := f.Seed("demo", readme("/trunk"))
	clone.Commit("Change the badge", readme("/place"))
	clone.Git("push", "origin", "HEAD:refs/heads/work").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo")
	tab.Until(loaded)
	wantAsked("/trunk", true)
	tab.Go("/demo/-/tree/work")
	wantAsked("/place", false)
	tab.Click("badge")
	tab.Until(loaded)
	wantAsked("/place", true)

	strict := rig.Start(t, "--no-outside-images")
	strict.Seed("demo", readme("/off"))
	tab = chrome.SignIn(t, strict, strict.Admin)
	tab.Go("/demo")
	tab.Until(`document.querySelector("a.picture:not([data-image])") && !document.querySelector(".document img")`)
	wantAsked("/off", false)
}

func TestFindYourWayInCode(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	comment := "package a\n\n/*\n" + strings.Repeat("words\n", 10) + "return %d\n*/\n"
	clone := f.Seed("demo", rig.Files{
		".github/README.md": "---\ntitle: Demo\n---\n> [!NOTE]\n> It works :tada:[^1]\n\n```go\nreturn " + strings.Repeat("long + ", 40) + "1\n```\n\n" +
			"|a|b|\n|-|-|\n|" + strings.Repeat("wide", 40) + "|c|\n\n[^1]: Mostly.\n",
		"src/old.go": loginSource(3), "src/comment.go": fmt.Sprintf(comment, 1),
	})
	clone.Git("push", "origin", "HEAD:refs/heads/early").OK()
	clone.Git("mv", "src/old.go", "src/login.go").OK()
	head := clone.Commit("Allow five attempts", rig.Files{"src/login.go": loginSource(5), "src/comment.go": fmt.Sprintf(comment, 2)})
	clone.Git("push", "origin", "HEAD:main").OK()

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo")
	tab.Sees("Note", "It works 🎉", "Mostly.")
	tab.Inspect("readme")
	tab.Click("Clone")
	tab.Sees("git clone http://" + f.HTTP + "/demo.git")
	clone.Git("ls-remote", "http://token:"+rig.JSON[api.NewToken](f.Admin, "token", "create", "clone").Token+"@"+f.HTTP+"/demo.git").OK()
	tab.Go("/demo/-/tree/main/.github/README.md#L2-L3")
	tab.Until(`document.querySelectorAll(".marked").length === 2`)

	tab.Follow("Go to file")
	tab.Type("main [name=q]", "slgn")
	tab.Until(`document.querySelectorAll("#found a").length === 1`)
	tab.Inspect("find")
	tab.Press(kb.Enter)
	tab.Sees("attempts < 5")
	tab.Click("#L5 a")
	chrome.Eval[bool](tab, `document.querySelector("#L6 a").dispatchEvent(new MouseEvent("click", {shiftKey: true, bubbles: true, cancelable: true}))`)
	tab.Until(`location.hash === "#L5-L6" && document.querySelector("[data-link]").dataset.copy.endsWith("` + head + `/src/login.go#L5-L6")`)
	tab.Inspect("marked-line")
	tab.Follow("Why line 5?")
	tab.Sees("Why line 5 is here")
	tab.Follow("Before")
	tab.Sees("old.go", "attempts < 3")
	tab.Go("/demo/-/history/main/src/login.go")
	tab.Sees("Start", "as src/old.go")

	tab.Go("/demo/-/tree/main/src/comment.go")
	tab.Follow(".spot .button")
	tab.Follow("early")
	tab.Sees("return 1")

	tab.Go("/demo/-/compare")
	tab.Type("[name=to]", "early")
	tab.Follow("Compare")
	tab.Sees("0 commits", "No file differs")
	tab.Go("/demo/-/compare/early...main")
	tab.Sees("1 commit in main", "2 changed files")
	tab.Until(`[...document.querySelectorAll(".add .tc")].some((e) => e.textContent.includes("return"))`)
	tab.Inspect("compare")
	wantStatus(t, tab.Go("/demo/-/compare/main...nowhere"), http.StatusNotFound)

	tab.Go("/demo/-/search?q=ttempts+%3C")
	tab.Sees("src/login.go", "attempts < 5")
	tab.Inspect("search-code")
	tab.Go("/demo/-/search?kind=lines&regex=yes&rev=early&q=" + `return+\d`)
	tab.Sees("return 1")
	tab.Inspect("search-lines")
	tab.Go("/-/search?q=" + head[:9])
	tab.Sees("demo", "Allow five attempts")
	tab.Inspect("search-all")

	f.Admin.Run("repo", "create", "other").OK()
	f.Admin.Run("repo", "edit", "other", "--description", "Billing and invoices").OK()
	tab.Go("/-/repos")
	tab.Type("main [name=q]", "INVOICE")
	tab.Until(`[...document.querySelectorAll("#found .title")].map((a) => a.textContent).join() === "other"`)

	outsider := chrome.SignIn(t, f, f.Human("outsider"))
	outsider.Go("/-/search?q=attempts")
	outsider.Sees("Nothing matches")
	wantStatus(t, outsider.Go("/demo/-/compare/early...main"), http.StatusNotFound)
}

// The first page has no time to look so far back, so a script must ask for the rest.
func TestAFoldersLastChangesComeAsTheyAreFound(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"old.txt": "Never changed.\n"})
	var stream strings.Builder
	for n := range 3000 {
		fmt.Fprintf(&stream, "commit refs/heads/long\ncommitter Test <test@example.com> %d +0000\ndata 5\nCount\n", 1_000_000_000+n)
		if n == 0 {
			stream.WriteString("from HEAD\n")
		}
		fmt.Fprintf(&stream, "M 100644 inline count.txt\ndata <<END\n%d\nEND\n", n)
	}
	grow := f.Admin.Command(clone.Dir, "git", "fast-import", "--quiet")
	grow.Stdin = strings.NewReader(stream.String())
	rig.Run(t, grow).OK()
	f.Admin.Run("repo", "create", "long").OK()
	clone.Git("push", f.URL("long"), "long:refs/heads/main").OK()

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/long")
	tab.Until(`!document.getElementById("unfinished") && [...document.querySelectorAll(".entries .subject")].map((a) => a.textContent).join() === "Count,Start"`)
}
