package previews

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const perlPreview = "environment: {preview: {run: perl app.pl, port: 3000}}\n"

// seed makes demo, with a Place for each name, whose file `version` says "NAME 1".
func seed(f *rig.Forge, policy string, places ...string) *rig.Clone {
	c := f.Seed("demo", rig.Files{".bailey/policy.yaml": policy, "app.pl": rig.PreviewApp})
	for _, place := range places {
		revise(c, place, rig.Files{"version": place + " 1\n"})
	}
	return c
}

func revise(c *rig.Clone, place string, files rig.Files) {
	c.Git("reset", "--hard", "origin/main").OK()
	c.Commit("Change", files)
	c.Git("push", "--force", "origin", "HEAD:"+place).OK()
}

func open(t *testing.T, a *rig.Actor, place string, phrases ...string) *rig.Visitor {
	t.Helper()
	v, status, body := a.Preview("demo", place)
	holds(t, fmt.Sprint("status ", status, "\n", body), phrases...)
	return v
}

func loads(t *testing.T, v *rig.Visitor, path string, headers []string, phrases ...string) string {
	t.Helper()
	status, body := v.Load(path, headers...)
	holds(t, fmt.Sprint("status ", status, "\n", body), phrases...)
	return body
}

func state(f *rig.Forge, place string) string {
	return rig.JSON[api.Preview](f.Admin, "preview", "show", "demo", place).State
}

func awaitNoProcess(t *testing.T, f *rig.Forge) {
	t.Helper()
	rig.Eventually(t, "the forge has no child", func() bool { return len(f.Children()) == 0 })
}

// upgrade opens a connection that the app echoes, as a WebSocket's is opened.
func upgrade(t *testing.T, v *rig.Visitor) io.ReadWriteCloser {
	t.Helper()
	answer := v.Send("/", "Connection: Upgrade", "Upgrade: websocket", "Origin: "+v.Origin) // closed by the clean-up
	t.Cleanup(func() { answer.Body.Close() })
	conn, upgraded := answer.Body.(io.ReadWriteCloser)
	if !upgraded {
		t.Fatalf("the upgrade got %s", answer.Status)
	}
	_, err := io.WriteString(conn, "ping\n")
	must(t, err)
	echo, err := bufio.NewReader(conn).ReadString('\n')
	must(t, err)
	holds(t, echo, "ping")
	return conn
}

func TestAPreviewFollowsItsPlace(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	c := f.Seed("demo", rig.Files{"app.pl": rig.PreviewApp, ".gitignore": "built\n", ".agents/setup": "echo set-up > $HOME/made\n", ".bailey/policy.yaml": `
environment:
  env: {GREETING: hello}
  services: [{name: db, run: "echo service > built; sleep 999", ready: test -s built}]
  preview: {run: 'export FOUND="$(cat ~/made built ~/earlier | xargs) $(ls /run/bailey | xargs)"; echo stale > ~/earlier; exec perl app.pl', port: 3000}
`})
	// Only the trunk's policy counts.
	revise(c, "work", rig.Files{"version": "first\n", ".bailey/policy.yaml": "environment: {preview: {run: exit 1, port: 4000}}\n"})
	link := f.Admin.Run("place", "preview", "demo", "work").OK()
	holds(t, state(f, "work"), "asleep")
	v := f.Visitor(link)
	body := loads(t, v, link, nil, "status 200", "first", "GREETING=hello", "FOUND=set-up service bin\n", "BAILEY_PREVIEW_URL="+v.Origin, ".localhost:")
	lacks(t, body, "bailey_", "BAILEY_RUN", "ARTIFACT")
	holds(t, f.Admin.Run("preview", "show", "demo", "work").OK(), "awake", "listening on 3000")
	loads(t, f.Visitor(link), link, nil, "status 401", "has been used")
	loads(t, v, "/api/v1/whoami?x=%2F", nil, "status 200", "GET /api/v1/whoami?x=%2F ")

	conn := upgrade(t, v)
	revise(c, "work", rig.Files{"version": "second\n"})
	_, _ = io.Copy(io.Discard, conn) // which ends with the old app
	loads(t, v, "/", nil, "second", "FOUND=set-up service bin\n")

	f.Stop()
	f.Start()
	loads(t, v, "/", nil, "second", "FOUND=set-up service stale bin\n")

	f.Admin.Run("place", "discard", "demo", "work").OK()
	loads(t, v, "/", nil, "status 409", "discarded")
	awaitNoProcess(t, f)
	rig.Eventually(t, "its workspace is removed", func() bool {
		left, _ := filepath.Glob(f.Data + "/runs/*/places/*")
		return len(left) == 0
	})
}

func TestOnlySignedInReadersGetIn(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	seed(f, perlPreview, "one", "two")
	reader := f.Human("reader")
	reader.Run("place", "preview", "demo", "one").Refused("no repository")
	f.Admin.Run("repo", "grant", "demo", "reader", "reader").OK()
	v, other := open(t, reader, "one", "one 1"), open(t, f.Admin, "two", "two 1")
	loads(t, f.Visitor(v.Origin), "/", nil, "status 401", "not signed in")

	// Neither a link nor a session is good anywhere else.
	origin, err := url.Parse(v.Origin)
	must(t, err)
	session := v.Jar.Cookies(origin)[0]
	loads(t, f.Visitor(other.Origin), "/", []string{"Cookie: " + session.String()}, "status 403", "another preview")
	link := reader.Run("place", "preview", "demo", "one").OK()
	loads(t, f.Visitor(other.Origin), strings.TrimPrefix(link, v.Origin), nil, "status 403", "another preview")
	forge := f.Visitor("http://" + f.HTTP)
	loads(t, forge, "http://reader:"+session.Value+"@"+f.HTTP+"/demo/info/refs?service=git-upload-pack", nil, "status 401", "token is unknown")
	lacks(t, loads(t, forge, "/login/"+link[strings.LastIndex(link, "/")+1:], nil), "Sign in as")

	conn := upgrade(t, v)
	f.Admin.Run("repo", "revoke", "demo", "reader").OK()
	_, _ = io.Copy(io.Discard, conn) // which ends with the right
	loads(t, v, "/", nil, "status 404")
	loads(t, f.Visitor(link), link, nil, "status 404")

	f.Admin.Run("repo", "edit", "demo", "--public").OK()
	loads(t, f.Visitor(v.Origin), "/", nil, "status 401")
	loads(t, v, "/", nil, "status 200")
	f.Admin.Run("run", "start", "demo", "three", "--wait", "--", "sh", "-c", "bailey place preview demo one 2>&1 | grep 'a run may not'").OK()
}

func TestAPreviewIsKeptToItsOwnHost(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--url", "https://localhost:8443", "--preview-domain", "*.Previews.test")
	seed(f, perlPreview, "one")
	v := open(t, f.Admin, "one", "status 200", ".previews.test:8443", "X-Forwarded-Proto: https")
	body := loads(t, v, "/", []string{`Cookie: bailey_8420_session=x; theme="dark blue"; __Host-bailey_session=y`}, "Cookie: theme=\"dark blue\"\r")
	lacks(t, body, "bailey_")
	loads(t, v, "/", []string{"Cookie: \u00a0__Host-app=planted"}, "Cookie: \u00a0__Host-app=planted\r")

	answer := v.Send("/", "X-Answer: Set-Cookie: wide=1; DOMAIN = previews.test; Path=/", "X-Answer: Set-Cookie: bailey_preview=x", "X-Answer: Set-Cookie: =bailey_preview=x",
		`X-Answer: Clear-Site-Data: "*"`, "X-Answer: Cache-Control: public, max-age=999", "X-Answer: Cross-Origin-Resource-Policy: cross-origin")
	answer.Body.Close()
	for name, want := range map[string]string{"Set-Cookie": "wide=1; Path=/", "Clear-Site-Data": "", "Cache-Control": "private, no-cache",
		"Cross-Origin-Resource-Policy": "same-origin", "Content-Security-Policy": "frame-ancestors 'self'"} {
		if got := strings.Join(answer.Header.Values(name), "|"); got != want {
			t.Errorf("%s is %q, not %q", name, got, want)
		}
	}
	for _, headers := range [][]string{
		{"Origin: https://other.previews.test:8443"}, {"Origin: " + strings.Replace(v.Origin, "https", "http", 1)}, {"Origin: null"}, {"Service-Worker: script", "Sec-Fetch-Site: same-origin"},
		{"Sec-Fetch-Site: same-site", "Sec-Fetch-Mode: no-cors"}, {"Sec-Fetch-Site: same-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: iframe"},
	} {
		loads(t, v, "/", headers, "status 403")
	}
	loads(t, v, "/", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"}, "status 200")
	loads(t, f.Visitor("http://www.previews.test"), "/login", nil, "status 401", "not signed in to this preview")
}

func TestADomainThatWouldShareCookiesIsRefused(t *testing.T) {
	t.Parallel()
	f := rig.New(t, t.TempDir(), "--url", "http://forge.example.test")
	for domain, want := range map[string]string{"previews.example.test": "could set the forge's cookies", "https://example.net": "not a domain's name",
		"previews.test": "need HTTPS", "previews.localhost": "need HTTPS"} {
		rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "serve", "--data", f.Data, "--ssh", f.SSH, "--http", f.HTTP, "--url", "http://forge.example.test", "--preview-domain", domain)).Refused(want)
	}
	f.Start()
	seed(f, perlPreview, "one")
	f.Admin.Run("place", "preview", "demo", "one").Refused("--preview-domain")
}

func TestAnAppThatFailsShowsItsLog(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	c := seed(f, "", "one")
	f.Admin.Run("place", "preview", "demo", "one").Refused("names no preview", "environment")
	setPolicy := func(preview string) rig.Result {
		c.Git("reset", "--hard", "origin/main").OK()
		c.Commit("Preview", rig.Files{".bailey/policy.yaml": "environment: {preview: " + preview + "}\n"})
		return c.Git("push", "origin", "HEAD:main")
	}
	setPolicy("{run: x, port: 80}").Refused("from 1024")
	setPolicy("{port: 3000}").Refused("needs a run key")
	setPolicy(`{run: "echo '<b>no module'; exit 3", port: 3000}`).OK()
	v := open(t, f.Admin, "one", "status 502", "exit status 3", "<b>no module")
	holds(t, f.Admin.Run("preview", "show", "demo", "one").OK(), "failed", "no module")
	setPolicy(`{run: "sleep 999", port: 3000, timeout: 1s}`).OK()
	loads(t, v, "/", nil, "status 502", "did not listen on port 3000 within 1s")
	setPolicy(`{run: "echo building; sleep 999", port: 3000}`).OK()
	rig.Eventually(t, "a browser is shown the log so far", func() bool {
		status, body := v.Load("/", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "is starting") && strings.Contains(body, "building")
	})
	setPolicy(`{run: perl app.pl, port: 31280}`).OK()
	loads(t, v, "/", nil, "status 502", "the forge uses")
	awaitNoProcess(t, f)
	setPolicy(`{run: perl app.pl, port: 3000}`).OK()
	loads(t, v, "/", nil, "status 200")
}

func TestTheNumberAwakeIsBounded(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--max-previews", "1")
	seed(f, perlPreview, "one", "two")
	one := open(t, f.Admin, "one", "one 1")
	conn := upgrade(t, one)
	two := open(t, f.Admin, "two", "status 409", "--max-previews")
	conn.Close()
	rig.Eventually(t, "the second takes the place of the first", func() bool {
		status, _ := two.Load("/")
		return status == http.StatusOK
	})
	holds(t, state(f, "one")+" "+state(f, "two"), "asleep awake")
}

func TestTwoHundredIdlePreviewsHoldNoProcess(t *testing.T) {
	t.Parallel()
	const count = 200
	f := rig.Start(t, "--preview-idle", "1s")
	c := seed(f, perlPreview)
	c.Commit("Change", rig.Files{"version": "shared\n"})
	push := []string{"push", "origin"}
	for i := range count {
		push = append(push, fmt.Sprint("HEAD:refs/heads/place-", i))
	}
	c.Git(push...).OK()
	descriptors := func() int {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", f.Pid()))
		must(t, err)
		return len(open)
	}
	client, before := dial(t, f, f.Admin), descriptors()
	var v *rig.Visitor
	for i := range count {
		link, err := session(t, client).Output(fmt.Sprint("place preview demo place-", i))
		must(t, err)
		v = f.Visitor(strings.TrimSpace(string(link)))
		loads(t, v, strings.TrimSpace(string(link)), nil, "status 200", fmt.Sprintf("BAILEY_PLACE=place-%d\n", i))
	}
	awaitNoProcess(t, f)
	rig.Eventually(t, "they hold no descriptor", func() bool { return descriptors() < before+count/4 })
	loads(t, v, "/", nil, "status 200", "shared")
}
