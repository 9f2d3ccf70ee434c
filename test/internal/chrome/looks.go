package chrome

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Look is a screen and a colour scheme.
type Look struct {
	name, scheme  string
	width, height int64
}

// The ways in which every page must look right.
var (
	Light = Look{"light", "light", 1280, 800}
	Dark  = Look{"dark", "dark", 1280, 800}
	Phone = Look{"phone", "light", 375, 740}
)

// Look changes the screen.
func (tab *Tab) Look(look Look) {
	tab.t.Helper()
	tab.do(chromedp.EmulateViewport(look.width, look.height))
	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: look.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	tab.must(err)
}

var axeSource = sync.OnceValues(func() ([]byte, error) {
	source, err := os.ReadFile("../tools/node_modules/axe-core/axe.min.js")
	if err != nil {
		err = fmt.Errorf("%w: run `npm ci --prefix test/tools`", err)
	}
	return source, err
})

const scan = `axe.run({resultTypes: ["violations"], preload: false, %s}).then(({violations}) => violations
	.filter((v) => v.impact === "serious" || v.impact === "critical")
	.flatMap((v) => v.nodes.slice(0, 3).map((n) => v.id + ": " + n.html.slice(0, 200) + "\n" + n.failureSummary)))`

// Inspect fails the test if axe-core finds anything serious on the page, in light or dark, or if the page
// is wider than a phone. With BAILEY_SCREENSHOTS set to a folder, it leaves NAME-light.png and the like there.
func (tab *Tab) Inspect(name string) {
	tab.t.Helper()
	source, err := axeSource()
	tab.must(err)
	if !Eval[bool](tab, `"axe" in window`) {
		Eval[chromedp.Void](tab, string(source))
	}
	for _, look := range []Look{Phone, Dark, Light} {
		tab.Look(look)
		var found []string
		switch look {
		case Light:
			found = Eval[[]string](tab, fmt.Sprintf(scan, ""))
		case Dark:
			found = Eval[[]string](tab, fmt.Sprintf(scan, `runOnly: ["color-contrast"]`))
		case Phone:
			if width := Eval[int64](tab, "document.documentElement.scrollWidth"); width > look.width {
				found = []string{fmt.Sprintf("the page is %d pixels wide", width)}
			}
		}
		if len(found) > 0 {
			tab.t.Errorf("%s, %s:\n%s", name, look.name, strings.Join(found, "\n"))
		}
		if dir := os.Getenv("BAILEY_SCREENSHOTS"); dir != "" {
			Eval[chromedp.Void](tab, "scrollTo(0, 0)")
			png, err := run(tab, chromedp.FullScreenshot(100))
			tab.must(errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), png, 0o644)))
		}
	}
}
