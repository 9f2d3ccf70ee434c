package browser_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

var onePixel = func() string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1)))
	return file.String()
}()

func TestBrowseCode(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	const attack = `<script>document.title = "ran"</script>`
	clone := f.Seed("team/demo", rig.Files{
		"README.md":         "# Demo\n\nRead [the guide](docs/a%20guide.md#next-steps).\n\n![logo](docs/logo.svg) \n\n</div></main>" + attack,
		"docs/a guide.md":   "## Next steps\n\nSee [the code](../src/login.go#L5).\n",
		"docs/logo.svg":     `<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8">` + attack + `</svg>`,
		"docs/page #1.html": "<!doctype html>" + attack,
		"src/login.go":      loginSource(3),
	})
	clone.Commit("Allow five attempts", rig.Files{"src/login.go": loginSource(5)})
	clone.Git("push", "origin", "HEAD:main", "HEAD~:refs/heads/old/limit").OK()

	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/team/demo")
	tab.Sees("Allow five attempts", "Read the guide.")
	tab.Until(`document.querySelector("main .document img").naturalWidth === 8`)
	tab.Inspect("folder")
	tab.Follow("the guide")
	tab.Until(`document.querySelector(":target").textContent === "Next steps"`)
	tab.Follow("the code")
	tab.Until(`document.querySelector(":target").textContent.includes("attempts < 5")`)
	tab.Inspect("file")
	tab.Follow("Blame")
	tab.Sees("Start", "Allow five attempts")
	tab.Inspect("blame")
	tab.Follow("History")
	tab.Inspect("history")
	tab.Follow("Allow five attempts")
	tab.Sees("1 changed file", "attempts < 3")
	tab.Inspect("commit")

	tab.Go("/team/demo/-/refs")
	tab.Inspect("refs")
	tab.Follow("old/limit")
	tab.Follow("src")
	tab.Follow("login.go")
	tab.Sees("attempts < 3")

	for _, name := range []string{"logo.svg", "page #1.html"} {
		tab.Go("/team/demo/-/tree/main/docs")
		tab.Follow(name)
		tab.Follow("Raw")
		if got := chrome.Eval[string](tab, `[document.contentType, origin, document.title].join()`); got != "text/plain,null," {
			t.Errorf("raw %s has the type, origin and title %s", name, got)
		}
	}
	wantStatus(t, tab.Go("/team/demo/-/tree/main/missing"), http.StatusNotFound)
	wantStatus(t, chrome.Open(t, f).Go("/team/demo/-/raw/main/README.md"), http.StatusNotFound)

	f.Admin.Run("repo", "create", "empty").OK()
	tab.Go("/empty")
	tab.Sees("git push")
}
