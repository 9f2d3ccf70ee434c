// Package chrome uses a forge's pages in a real Chromium, with the mouse and the keyboard.
//
// A test fails if any of its pages logs an error or a warning, throws, or breaks the content security policy.
package chrome

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// hangTimeout only ends a hung test.
const hangTimeout = 2 * time.Minute

var quit = func() {}

// browser is shared by the tests of a package, since starting one takes seconds.
var browser = sync.OnceValues(func() (context.Context, error) {
	path, err := find("chromium", "chromium-browser", "google-chrome")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser would otherwise start renderers for its own toolbar in each window.
		chromedp.Flag("disable-features", "Translate,BlinkGenPropertyTrees,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess,BackForwardCache"),
		chromedp.Flag("ignore-certificate-errors-spki-list", trustedKeyHash()),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"), chromedp.WSURLReadTimeout(hangTimeout))
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	quit = release
	return ctx, chromedp.Do(ctx)
})

func find(programs ...string) (string, error) {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium on PATH: install the package chromium")
}

// Main runs a package's tests, and then closes the browser.
func Main(m *testing.M) { proof.Main(m, func() { quit() }) }

// Tab is a browser with cookies of its own.
type Tab struct {
	t    testing.TB
	ctx  context.Context
	base string

	mu           sync.Mutex
	documents    map[network.RequestID]bool
	complaints   []string
	blocksScript bool
	offline      bool
	blocksAll    bool
	mayAsk       bool // before the page is left
}

// Open gives a visitor who is not signed in.
func Open(t testing.TB, f *rig.Forge) *Tab {
	t.Helper()
	parent, err := browser()
	if err != nil {
		t.Fatal(err)
	}
	return open(parent, t, "http://"+f.HTTP, chromedp.WithNewBrowserContext())
}

// Beside opens a tab that shares this one's cookies.
func (tab *Tab) Beside() *Tab {
	tab.t.Helper()
	return open(tab.ctx, tab.t, tab.base)
}

func open(parent context.Context, t testing.TB, base string, options ...chromedp.ContextOption) *Tab {
	t.Helper()
	tab := &Tab{t: t, base: base, documents: map[network.RequestID]bool{}}
	ctx, closeTab := chromedp.NewContext(parent, options...)
	tab.ctx = ctx
	tab.must(chromedp.Listen(ctx, tab.onEvent))
	t.Cleanup(func() {
		if t.Failed() {
			shown, _ := evaluate[string](tab, `location.href + "\n" + document.body.innerText`)
			t.Logf("the page: %.4000s", shown)
		}
		closeTab()
		tab.mu.Lock()
		defer tab.mu.Unlock()
		if len(tab.complaints) > 0 {
			t.Errorf("the browser complained:\n%s", strings.Join(tab.complaints, "\n"))
		}
	})
	tab.Look(Light)
	return tab
}

// SignIn follows the actor's login link, and so ends at the inbox.
func SignIn(t testing.TB, f *rig.Forge, actor *rig.Actor) *Tab {
	t.Helper()
	tab := Open(t, f)
	tab.SignIn(actor)
	return tab
}

// SignIn opens a new login link of the actor's, and presses its button.
func (tab *Tab) SignIn(actor *rig.Actor) {
	tab.Go(actor.Run("login").OK())
	tab.Follow("Sign in as " + actor.Name)
}

// ExpectLostConnection lets requests fail from now on, for a test that stops its forge.
func (tab *Tab) ExpectLostConnection() {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.offline = true
}

// ExpectBlockedScript lets the browser block a page's script from now on.
func (tab *Tab) ExpectBlockedScript() {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.blocksScript = true
}

// ExpectBlockedRequests lets the browser log what it refuses from now on, for a page that tries what it may not.
func (tab *Tab) ExpectBlockedRequests() {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.blocksAll = true
}

// LeaveAnyway does something that leaves the page, which must ask first. No page may ask at another time.
func (tab *Tab) LeaveAnyway(leave func()) {
	tab.t.Helper()
	tab.mu.Lock()
	tab.mayAsk = true
	tab.mu.Unlock()
	leave()
	tab.mu.Lock()
	defer tab.mu.Unlock()
	if tab.mayAsk {
		tab.t.Error("the page was left without a question")
	}
}

func (tab *Tab) onEvent(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		tab.documents[e.RequestID] = e.Type == network.ResourceTypeDocument
	case *page.EventJavascriptDialogOpening:
		if !tab.mayAsk || e.Type != page.DialogTypeBeforeunload {
			tab.complaints = append(tab.complaints, fmt.Sprintf("%s opened a dialog: %s", e.URL, e.Type))
		}
		tab.mayAsk = false
		go func() {
			_, _ = chromedp.Call(tab.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}()
	case *runtime.EventExceptionThrown:
		tab.complaints = append(tab.complaints, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		for _, arg := range e.Args {
			tab.complaints = append(tab.complaints, fmt.Sprintf("console.%s: %s%s", e.Type, arg.Value, arg.Description))
		}
	case *log.EventEntryAdded:
		// An error page is logged for its status, which the test sees for itself.
		expected := tab.blocksAll || tab.documents[e.Entry.NetworkRequestID] || (tab.offline && e.Entry.NetworkRequestID != "") ||
			(tab.blocksScript && strings.HasPrefix(e.Entry.Text, "Blocked script execution"))
		if level := string(e.Entry.Level); (level == "error" || level == "warning") && !expected {
			tab.complaints = append(tab.complaints, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

func (tab *Tab) must(err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatal(err)
	}
}

func run[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, hangTimeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (tab *Tab) do(action chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	_, err := run(tab, action)
	tab.must(err)
}
