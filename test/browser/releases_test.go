package browser_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net/http"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestACheckShowsItsOutputAndItsArtifacts(t *testing.T) {
	t.Parallel()
	picture := image.NewRGBA(image.Rect(0, 0, 320, 200))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(color.RGBA{70, 130, 180, 255}), image.Point{}, draw.Src)
	var screenshot bytes.Buffer
	if err := png.Encode(&screenshot, picture); err != nil {
		t.Fatal(err)
	}
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{
		".bailey/policy.yaml": "promotion: {checks: [{name: test, run: sh test.sh}]}\n",
		"login.png":           screenshot.String(),
		"report.html":         `<title>Report</title><h1>Coverage is 81%</h1><script>document.title = "ran"</script>`,
		"test.sh": `bailey artifact add login.png; bailey artifact add report.html
for i in $(seq 300); do printf '\033[32mok\033[0m  case %d\n' $i; done
printf '\033[1;31m--- FAIL: TestLogin\033[0m\n    login_test.go:12: got 403, want 200\n'
for i in $(seq 301 600); do printf '\033[32mok\033[0m  case %d\n' $i; done; exit 1`,
	})
	pushPlace(clone, "login", "Remember the last login", rig.Files{"login.txt": "text\n"}).OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/places/login")
	tab.Sees("Screenshots and reports", "report.html", "Run the checks again")
	tab.Until(`(img => (img.scrollIntoView(), img.naturalWidth === 320))(document.querySelector(".screenshots img"))`)
	tab.Inspect("place-artifacts")

	tab.Follow("Its whole output")
	tab.Until(`(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector("#failure").getBoundingClientRect())`)
	tab.Inspect("check")

	// A report is shown, but with no script and no origin.
	report := rig.JSON[[]api.Artifact](f.Admin, "artifact", "list", "demo")[0]
	tab.ExpectBlockedScript()
	wantStatus(t, tab.Go("/demo/-/artifacts/"+report.ID+"/report.html"), http.StatusOK)
	if got := chrome.Eval[string](tab, `[document.title, origin, document.body.innerText].join()`); got != "Report,null,Coverage is 81%" {
		t.Errorf("the report has the title, origin and text %q", got)
	}
}

func TestAReleaseIsPublishedAndDeletedInTheBrowser(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/releases")
	tab.Sees("Nothing has been released")

	clone.Git("push", "origin", "HEAD:refs/tags/app/v1.0").OK()
	f.Admin.Run("run", "start", "demo", "build", "--wait", "--", "bailey", "artifact", "add", "README.md", "--name", "demo-linux-amd64").OK()
	tab.Go("/demo/-/releases")
	tab.Click("New release")
	tab.Type("[name=notes]", "It **greets** the world.\n\n"+hostile)
	tab.Until(`document.querySelector("[name=artifact] option").selected = true`)
	tab.Inspect("new-release")
	tab.Follow("Publish the release")
	tab.Sees("app/v1.0", "It greets the world.", "demo-linux-amd64")
	tab.Inspect("release")
	got := chrome.Eval[string](tab, `Promise.all([...document.querySelectorAll(".rows a")].map(a => fetch(a.href).then(r => r.status + " " + r.headers.get("Content-Disposition")))).then(all => all.join())`)
	if want := "200 inline; filename=demo-linux-amd64,200 attachment; filename=demo-app-v1.0.tar.gz,200 attachment; filename=demo-app-v1.0.zip"; got != want {
		t.Errorf("its downloads answer %s", got)
	}

	tab.Click("Delete this release")
	tab.Follow("Delete it")
	tab.Sees("Nothing has been released")
}
