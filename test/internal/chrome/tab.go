package chrome

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Go loads a path of the forge, or a whole URL, and returns the status.
func (tab *Tab) Go(path string) int {
	tab.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = tab.base + path
	}
	return tab.load(chromedp.Navigate(path))
}

// Follow clicks a link or a button that loads a page, and returns the status.
func (tab *Tab) Follow(target string) int {
	tab.t.Helper()
	return tab.load(tab.click(target))
}

func (tab *Tab) load(action chromedp.Action[chromedp.Void]) int {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, hangTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	tab.must(err)
	return int(response.Status)
}

// Click clicks something that loads no page. Like every target here, it is the whole text of a
// visible link, button, summary or label, or else a CSS selector. It is waited for.
func (tab *Tab) Click(target string) {
	tab.t.Helper()
	tab.do(tab.click(target))
}

const locate = `((target) => {
	const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
	const found = visible("button, summary, label").concat(visible("a")).find((e) => e.innerText?.trim() === target) ?? visible(target)[0];
	found.scrollIntoView({block: "center", inline: "center"});
	const box = found.getClientRects()[0];
	return [box.x + box.width / 2, box.y + box.height / 2];
})(%s)`

func (tab *Tab) click(target string) chromedp.Action[chromedp.Void] {
	tab.t.Helper()
	var at []float64
	rig.Eventually(tab.t, "the page shows "+target, func() bool {
		at, _ = evaluate[[]float64](tab, fmt.Sprintf(locate, literal(target)))
		return at != nil
	})
	return chromedp.MouseClickXY(at[0], at[1])
}

// Type clicks a field, and enters text there.
func (tab *Tab) Type(target, text string) {
	tab.t.Helper()
	tab.Click(target)
	_, err := chromedp.Call(tab.ctx, input.InsertText, input.InsertTextParams{Text: text})
	tab.must(err)
}

// Press presses keys, one after the other. Package kb of chromedp names those that are no letters.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(keys))
}

// Eval gives the value of a JavaScript expression, also where pages may run no script.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := evaluate[T](tab, expression)
	tab.must(err)
	return value
}

func evaluate[T any](tab *Tab, expression string) (T, error) {
	return run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Until waits for a JavaScript expression to be true.
func (tab *Tab) Until(expression string) {
	tab.t.Helper()
	rig.Eventually(tab.t, expression, func() bool {
		holds, _ := evaluate[bool](tab, "Boolean("+expression+")")
		return holds
	})
}

// Sees waits until the page shows each of the phrases, as whole words: "agent-1 opened" does not show "1 open".
func (tab *Tab) Sees(phrases ...string) {
	tab.t.Helper()
	for _, phrase := range phrases {
		pattern := regexp.QuoteMeta(phrase)
		if startsWord.MatchString(phrase) {
			pattern = `(?<![\w-])` + pattern
		}
		if endsWord.MatchString(phrase) {
			pattern += `\b`
		}
		tab.Until("new RegExp(" + literal(pattern) + ").test(document.body.innerText)")
	}
}

var startsWord, endsWord = regexp.MustCompile(`^\w`), regexp.MustCompile(`[[:alnum:]]$`)

// Lacks waits until the page does not show a phrase.
func (tab *Tab) Lacks(phrase string) {
	tab.t.Helper()
	tab.Until("!document.body.innerText.includes(" + literal(phrase) + ")")
}

// Path is where the tab is, with its query.
func (tab *Tab) Path() string {
	tab.t.Helper()
	return Eval[string](tab, "location.pathname + location.search")
}

// Cookies are those that the browser sends to where the tab is, as NAME=VALUE, even if no script sees them.
func (tab *Tab) Cookies() (pairs []string) {
	tab.t.Helper()
	found, err := chromedp.Call(tab.ctx, network.GetCookies, network.GetCookiesParams{})
	tab.must(err)
	for _, cookie := range found.Cookies {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return pairs
}

// WithoutScript stops pages from running JavaScript.
func (tab *Tab) WithoutScript() {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	tab.must(err)
}

func literal(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}
