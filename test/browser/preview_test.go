package browser_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// counterApp counts clicks over a WebSocket. It lets any page read it, and tries to set a cookie for its neighbours.
const counterApp = `
const page = '<!doctype html><link rel="icon" href="data:,"><h1>' + process.env.BAILEY_PLACE + '</h1><button>Count</button><p></p><script>' +
	'const socket = new WebSocket(location.origin.replace("http", "ws")); socket.onmessage = (e) => document.querySelector("p").innerText = e.data;' +
	'document.querySelector("button").onclick = () => socket.send("+")</script>';
require("http").createServer((request, answer) => {
	answer.setHeader("Access-Control-Allow-Origin", request.headers.origin ?? "*");
	answer.setHeader("Access-Control-Allow-Credentials", "true");
	answer.setHeader("Set-Cookie", process.env.BAILEY_PLACE + "=1; Domain=" + new URL(process.env.BAILEY_PREVIEW_URL).hostname.replace(/^\w+\./, ""));
	answer.setHeader("Content-Type", "text/html; charset=utf-8");
	answer.end(request.url === "/cookies" ? Buffer.from(request.headers.cookie ?? "", "latin1") : page);
}).on("upgrade", (request, socket) => {
	const accept = require("crypto").createHash("sha1").update(request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
	socket.write("HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: " + accept + "\r\n\r\n");
	let count = 0;
	const say = () => socket.write(Buffer.concat([Buffer.from([0x81, 7]), Buffer.from("count " + count++)]));
	say();
	socket.on("data", (frame) => frame[0] === 0x81 ? say() : socket.end()).on("error", () => {});
}).listen(process.env.PORT, "localhost");
`

// reach is what a page's script can read of an address, in each way that it could try.
const reach = `(async (url) => {
	const framed = () => new Promise((resolve) => {
		const frame = Object.assign(document.createElement("iframe"), {src: url, onload: () => resolve(frame.contentDocument?.body.innerText ?? "")});
		document.body.append(frame);
	});
	const fetched = () => fetch(url, {credentials: "include"}).then((answer) => answer.text(), () => "");
	const socket = () => new Promise((resolve) => Object.assign(new WebSocket(url.replace("http", "ws")), {onopen: () => resolve("open"), onerror: () => resolve("")}));
	return await fetched() + await framed() + await socket();
})(%q)`

// startWithPreviews gives the Places first and second a preview each, and returns the forge's address.
func startWithPreviews(t *testing.T, onDomain bool) (*rig.Forge, string) {
	f := rig.New(t, t.TempDir())
	address := "http://" + f.HTTP
	if onDomain {
		address = "https://" + strings.Replace(f.HTTP, "127.0.0.1", "forge.example.test", 1)
		f.Flags = append(f.Flags, "--url", address, "--preview-domain", "previews.test")
		f.Flags = append(f.Flags, chrome.TLSFlags(t, "forge.example.test", "*.previews.test")...)
	}
	f.Start()
	clone := f.Seed("demo", rig.Files{".bailey/policy.yaml": "environment: {preview: {run: node app.js, port: 3000}}\n", "app.js": counterApp})
	clone.Commit("Count clicks", rig.Files{"README.md": "It counts.\n"})
	clone.Git("push", "origin", "HEAD:refs/heads/first", "HEAD:refs/heads/second").OK()
	return f, address
}

func TestAPreviewWakesAndCanNeitherReadNorActOnTheForge(t *testing.T) {
	t.Parallel()
	for name, onDomain := range map[string]bool{"under localhost": false, "on a domain with TLS": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, forge := startWithPreviews(t, onDomain)
			usePreviews(t, f, forge)
		})
	}
}

func usePreviews(t *testing.T, f *rig.Forge, forge string) {
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go(forge + "/demo/-/places/second")
	tab.Inspect("place-preview")
	token := chrome.Eval[string](tab, `document.querySelector("[name=csrf]").value`)
	tab.ExpectBlockedRequests()
	tab.Follow("Open the preview")
	tab.Sees("second", "count 0")
	second := chrome.Eval[string](tab, "location.origin")

	tab.Go(forge + "/demo/-/places/first")
	tab.Follow("Open the preview")
	tab.Sees("first", "count 0")
	first := chrome.Eval[string](tab, "location.origin")
	tab.Click("Count")
	tab.Sees("count 1")
	cookies := func() string {
		return chrome.Eval[string](tab, `fetch("/cookies").then(async (answer) => await answer.text() + " and " + document.cookie)`)
	}
	if got := cookies(); got != "first=1 and first=1" {
		t.Errorf("the app and its script see the cookies %q", got)
	}
	if got := chrome.Eval[string](tab, fmt.Sprintf(reach, first+"/")); strings.Count(got, "first") != 2 || !strings.HasSuffix(got, "open") {
		t.Fatalf("the script does not even reach its own app: %q", got)
	}
	for _, address := range []string{forge + "/demo", forge + "/demo/-/raw/main/app.js", forge + "/api/v1/whoami", second + "/"} {
		if got := chrome.Eval[string](tab, fmt.Sprintf(reach, address)); got != "" {
			t.Errorf("the script read %s: %.200s", address, got)
		}
	}

	// Even with the token of a real form, it cannot send one.
	fields := fmt.Sprintf(`{csrf: %q, place: "second", text: "Forged."}`, token)
	chrome.Eval[string](tab, fmt.Sprintf(`document.cookie = "tossed=1; Domain=localhost";
		fetch(%q, {method: "POST", mode: "no-cors", credentials: "include", body: new URLSearchParams(%s)}).then(() => "", () => "")`, forge+"/demo/-/place/comment", fields))
	chrome.Eval[string](tab, fmt.Sprintf(`document.body.innerHTML = '<form method="post" action="%s">' +
		Object.entries(%s).map(([name, value]) => '<input name="' + name + '" value="' + value + '">').join("") + "<button>Send</button></form>"`, forge+"/demo/-/place/comment", fields))
	tab.Follow("Send")
	tab.Sees("sent from another site")
	if comments := rig.JSON[api.PlaceDetail](f.Admin, "place", "show", "demo", "second").Comments; len(comments) > 0 {
		t.Errorf("the script has commented: %v", comments)
	}

	// Nor can it have the browser signed in to another preview.
	tab.Go(first)
	tab.Sees("count 0")
	chrome.Eval[string](tab, fmt.Sprintf(`document.body.innerHTML = '<a href="%s/demo/-/preview/second">Away</a>'`, forge))
	tab.Follow("Away")
	if got := tab.Path(); !strings.HasPrefix(got, "/demo/-/places/") {
		t.Errorf("a preview's link led to %s", got)
	}
	tab.Go(second)
	if got := cookies(); got != "second=1 and second=1" {
		t.Errorf("the other preview sees the cookies %q", got)
	}

	tab.Go(forge + "/demo")
	chrome.Eval[bool](tab, fmt.Sprintf(`fetch("/logout", {method: "POST", body: new URLSearchParams({csrf: %q})}).then((answer) => answer.ok)`, token))
	tab.Go(first)
	tab.Sees("you are not signed in to this preview")
}

// Previews under one domain are one site, so a script there can set cookies for all of them.
func TestAPreviewsScriptCannotChangeWhoIsSignedInElsewhere(t *testing.T) {
	t.Parallel()
	f, forge := startWithPreviews(t, true)
	other := f.Human("other")
	f.Admin.Run("repo", "grant", "demo", other.Name, "reader").OK()
	// What the script plants are real sign-ins, of someone else's.
	theirs := chrome.SignIn(t, f, other)
	planted := theirs.Cookies()
	theirs.Go(other.Run("place", "preview", "demo", "second").OK())
	theirs.Sees("count 0")
	second := chrome.Eval[string](theirs, "location.origin")
	if planted = append(planted, theirs.Cookies()...); len(planted) != 3 {
		t.Fatalf("these are not the forge's cookie, the preview's and the app's: %q", planted)
	}

	tab := chrome.SignIn(t, f, f.Admin)
	tab.ExpectBlockedRequests()
	tab.Go(f.Admin.Run("place", "preview", "demo", "first").OK())
	tab.Sees("count 0")
	for _, cookie := range append(planted, "__Host-app=planted") {
		chrome.Eval[bool](tab, fmt.Sprintf(toss, cookie))
	}
	tab.Go(forge + "/api/v1/whoami")
	if got := tab.Cookies(); len(got) != 1 || got[0] == planted[0] {
		t.Errorf("the forge gets the cookies %q", got)
	}
	if status := tab.Go(second + "/cookies"); status != http.StatusUnauthorized {
		t.Errorf("the script has signed the browser in to another preview: status %d", status)
	}
	tab.Go(f.Admin.Run("place", "preview", "demo", "second").OK())
	f.Admin.Run("repo", "revoke", "demo", other.Name).OK()
	if status := tab.Go(second + "/cookies"); status != http.StatusOK {
		t.Fatalf("the script has shut the browser out of another preview: status %d", status)
	}
	if got := chrome.Eval[string](tab, "document.body.innerText"); regexp.MustCompile(`(^|; )(__Host-|bailey_)`).MatchString(got) {
		t.Errorf("the other app gets the cookies %q", got)
	}
}

// toss sets a cookie for each domain that a script could name, and in each spelling that a server might take for its name.
const toss = `for (const domain of ["previews.test", "example.test", "test"])
	for (const spelling of [(c) => c, (c) => "=" + c, (c) => "\u00a0" + c, (c) => c.replace("__Host-", ""), (c) => c.replace("__Host-", "__HOST-")])
		for (const rest of ["; Path=/", "; Path=/; Secure", "; Path=/cookies"])
			document.cookie = spelling(%q) + "; Domain=" + domain + rest;
	true`
