package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestOnlyWhatWasShownIsMarkedAsReviewed(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	name := func(i int) string { return fmt.Sprintf("file-%02d.txt", i) }
	files := rig.Files{}
	for i := range 90 {
		files[name(i)] = strings.Repeat("a line of "+name(i)+"\n", 330)
	}
	pushPlace(work, "many", "Add many files", files).OK()
	marked := func() int { return rig.JSON[api.Diff](f.Admin, "place", "changes", "demo", "many").Reviewed }
	card := func(i int) string { return `document.querySelector('` + fileCard(name(i)) + `')` }
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/many")
	wantStartShown := func(i int) {
		t.Helper()
		tab.Until(card(i) + `.querySelector("table")`)
		chrome.Eval[bool](tab, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
		if top := chrome.Eval[float64](tab, card(i)+`.getBoundingClientRect().top`); top < 0 || top > 200 {
			t.Fatalf("%s starts %.0f pixels from the top of the screen", name(i), top)
		}
	}

	// Files above, at and below the one that is read all load in place.
	tab.Click(`.diff-index a:nth-child(40)`)
	wantStartShown(39)
	tab.Press("j")
	for i := 39; i < 42; i++ {
		tab.Press("r")
		tab.Until(`document.activeElement === ` + card(i+1))
		wantStartShown(i + 1)
	}

	// The file keeps the focus as it leaves the screen. The next mark shows that nothing was sent for it.
	chrome.Eval[bool](tab, `!scrollTo(0, `+card(2)+`.getBoundingClientRect().top + scrollY)`)
	tab.Press("rj")
	tab.Until(`document.activeElement === ` + card(2))
	tab.Press("r")
	tab.Until(card(2) + `.matches(".reviewed")`)
	if n := marked(); n != 4 {
		t.Errorf("%d files are marked, not 4", n)
	}

	tab.Go("/demo/-/places/many")
	tab.Until(card(2) + `.innerText.includes("You have reviewed this.")`)
	tab.Click(fileCard(name(2)) + "[data-mark] button")
	tab.Until(card(2) + `.querySelector("table") && !` + card(2) + `.innerText.includes("You have reviewed this.")`)
	if n := marked(); n != 3 {
		t.Errorf("%d files are marked, not 3", n)
	}
}

func TestAPlacesTotalsAreTheSumOfItsFiles(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"moved.txt": "a\nb\nc\nd\ne\n"})
	pushPlace(f.Admin.Clone("demo"), "odd", "Odd files", rig.Files{
		"moved.txt": "d\ne\na\nb\nc\n", "nul.sh": "#!/bin/sh\n# \x00\necho hello\n", "huge.txt": strings.Repeat("x\n", 200_001),
	}).OK()
	var sum api.Size
	for _, file := range rig.JSON[api.Diff](f.Admin, "place", "changes", "demo", "odd").Files {
		sum.Files, sum.Added, sum.Deleted = sum.Files+1, sum.Added+file.Added, sum.Deleted+file.Deleted
	}
	want := api.Size{Files: 3, Added: 2 + 3 + 200_001, Deleted: 2}
	if total, row := placeNamed(f, "odd").Size, rig.JSON[[]api.InboxItem](f.Admin, "inbox")[0].Size; total != want || row != want || sum != want {
		t.Errorf("the Place has %+v, the inbox %+v, and the files add up to %+v, not %+v", total, row, sum, want)
	}
}

func TestTheMapCountsCommitsAsGitDoes(t *testing.T) {
	t.Parallel()
	f, work := startWithAgent(t)
	// These commits are older than the one that the Place starts from, so a log by date puts them after it.
	for i := range 5 {
		cmd := work.Actor.Command(work.Dir, "sh", "-ec", fmt.Sprintf("echo %d > old; git add old; GIT_COMMITTER_DATE=2001-01-0%dT00:00:00Z git commit -qm Old", i, i+1))
		rig.Run(t, cmd).OK()
	}
	work.Git("push", "origin", "HEAD:refs/heads/old").OK()
	trunk := f.Admin.Clone("demo")
	trunk.Commit("Newer", rig.Files{"newer": "newer\n"})
	trunk.Git("push", "origin", "HEAD:main").OK()
	pushPlace(trunk, "left", "Left behind", rig.Files{"left": "left\n"}).OK()
	f.Admin.Run("place", "promote", "demo", "old").OK()
	trunk.Git("fetch").OK()
	behind := trunk.Git("rev-list", "--count", "origin/left..origin/main").OK()
	if page := signInPlainly(t, f, f.Admin).send("GET", "/demo/-/map", nil).body; behind != "6" || !strings.Contains(page, "6 commits behind") {
		t.Errorf("git counts %s, and the map is\n%s", behind, page)
	}
}
