package browser_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// plainClient sends exactly the headers and fields that a test gives it, which a browser would not.
type plainClient struct {
	t      *testing.T
	forge  *rig.Forge
	cookie *http.Cookie
}

type plainReply struct {
	status int
	header http.Header
	body   string
}

func (c plainClient) send(method, path string, form url.Values, header ...string) plainReply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.forge.HTTP+path, strings.NewReader(form.Encode()))
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	if c.cookie != nil {
		request.AddCookie(c.cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return plainReply{response.StatusCode, response.Header, string(body)}
}

func loginPath(actor *rig.Actor) string {
	_, code, _ := strings.Cut(actor.Run("login").OK(), "/login/")
	return "/login/" + code
}

func signInPlainly(t *testing.T, f *rig.Forge, actor *rig.Actor) plainClient {
	t.Helper()
	c := plainClient{t: t, forge: f}
	var err error
	if c.cookie, err = http.ParseSetCookie(c.send("POST", loginPath(actor), nil).header.Get("Set-Cookie")); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c plainClient) formToken() string {
	return regexp.MustCompile(`name="csrf" value="([^"]+)"`).FindStringSubmatch(c.send("GET", "/settings", nil).body)[1]
}

func TestGuards(t *testing.T) {
	t.Parallel()
	const public = "https://forge.example.com" // as behind a proxy: only named, never reached
	f := rig.Start(t, "--url", public)
	reader := f.Human("reader")
	f.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	f.Admin.Run("repo", "grant", "demo", "reader", "reader").OK()
	f.Admin.Run("repo", "create", "open", "--public").OK()
	admin, other, anonymous := signInPlainly(t, f, f.Admin), signInPlainly(t, f, reader), plainClient{t: t, forge: f}
	token := admin.formToken()

	t.Run("cookies and headers", func(t *testing.T) {
		if c := admin.cookie; !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(c.Name, "__Host-") {
			t.Errorf("the cookie is %s", c.Raw)
		}
		for _, path := range []string{"/", "/demo/-/ledger", "/no/such/page"} {
			h := admin.send("GET", path, nil).header
			if policy := h.Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'self';") || strings.Contains(policy, "unsafe") ||
				h.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(h.Get("Cache-Control"), "private") {
				t.Errorf("%s has the headers %v", path, h)
			}
		}
		sheet := regexp.MustCompile(`/static/\w+/bailey.css`).FindString(admin.send("GET", "/", nil).body)
		if reply := anonymous.send("GET", sheet, nil); !strings.Contains(reply.header.Get("Cache-Control"), "immutable") || !strings.Contains(reply.body, "--accent") {
			t.Errorf("%s has the headers %v", sheet, reply.header)
		}
	})

	t.Run("a form needs its token, its origin and the right", func(t *testing.T) {
		open := func(token string) url.Values { return url.Values{"csrf": {token}, "title": {"Unwanted task"}} }
		for name, reply := range map[string]plainReply{
			"no token":        admin.send("POST", "/demo/-/tasks", open("")),
			"another's token": admin.send("POST", "/demo/-/tasks", open(other.formToken())),
			"in the query":    admin.send("POST", "/demo/-/tasks?csrf="+token, open("")),
			"another origin":  admin.send("POST", "/demo/-/tasks", open(token), "Origin", "https://elsewhere.example.com"),
			"a sibling site":  admin.send("POST", "/demo/-/tasks", open(token), "Sec-Fetch-Site", "same-site"),
			"no session":      anonymous.send("POST", "/demo/-/tasks", open(token)),
			"a reader":        other.send("POST", "/demo/-/tasks", open(other.formToken())),
		} {
			if reply.status != http.StatusForbidden || !strings.Contains(reply.body, "Unwanted task") {
				t.Errorf("%s: status %d\n%s", name, reply.status, reply.body)
			}
			if foreign := name == "another origin" || name == "a sibling site"; foreign == strings.Contains(reply.body, "Send again") {
				t.Errorf("%s: only a form from the forge's own page may be offered again", name)
			}
		}
		if reply := anonymous.send("POST", "/demo/-/tasks", open(token)); !strings.Contains(reply.body, "open the link that it prints") {
			t.Errorf("someone who is not signed in gets no next step:\n%s", reply.body)
		}
		if tasks := rig.JSON[[]api.Task](f.Admin, "task", "list", "demo"); len(tasks) > 0 {
			t.Errorf("there are tasks: %+v", tasks)
		}
		wantStatus(t, admin.send("POST", "/demo/-/tasks", open(token), "Origin", public).status, http.StatusSeeOther)
	})

	t.Run("a form leads back only to this forge", func(t *testing.T) {
		for back, want := range map[string]string{"/demo/-/settings?a=b": "/demo/-/settings?a=b", "//example.com": "/demo", `/\example.com`: "/demo",
			"/\t/example.com": "/demo", "https://example.com/": "/demo"} {
			reply := admin.send("POST", "/demo/-/settings/grant", url.Values{"csrf": {token}, "back": {back}, "actor": {"reader"}, "role": {"reader"}})
			if got := reply.header.Get("Location"); got != want {
				t.Errorf("%q leads to %q", back, got)
			}
		}
	})

	t.Run("a megabyte on one line comes back whole", func(t *testing.T) {
		title := strings.Repeat("<x>", 1<<20/3)
		if reply := admin.send("POST", "/demo/-/tasks", url.Values{"csrf": {token}, "title": {title}}); reply.status/100 != 4 || !strings.Contains(reply.body, html.EscapeString(title)) {
			t.Errorf("status %d, and %d bytes", reply.status, len(reply.body))
		}
	})

	t.Run("a link that nobody chose to follow stays unused", func(t *testing.T) {
		path := loginPath(reader)
		for _, reply := range []plainReply{anonymous.send("HEAD", path, nil), anonymous.send("GET", path, nil, "Sec-Fetch-Site", "cross-site"),
			anonymous.send("GET", path, nil),
			anonymous.send("POST", path, nil, "Sec-Fetch-Site", "cross-site")} {
			if cookie := reply.header.Get("Set-Cookie"); cookie != "" {
				t.Errorf("it set %s", cookie)
			}
		}
		wantStatus(t, anonymous.send("POST", path, nil, "Sec-Fetch-Site", "same-origin").status, http.StatusSeeOther)
	})

	t.Run("a private repository looks like none", func(t *testing.T) {
		for _, page := range []string{"places", "map", "pushes", "runs", "tasks", "memory", "search", "ledger", "settings", "nothing"} {
			private, missing := anonymous.send("GET", "/demo/-/"+page, nil), anonymous.send("GET", "/none/-/"+page, nil)
			if private.status != http.StatusNotFound || strings.ReplaceAll(private.body, "demo", "none") != missing.body {
				t.Errorf("%s: status %d\n%s", page, private.status, private.body)
			}
			if open := anonymous.send("GET", "/open/-/"+page, nil); open.status != http.StatusOK && page != "nothing" {
				t.Errorf("%s of a public repository: status %d", page, open.status)
			}
		}
		wantStatus(t, anonymous.send("GET", "/-/changes", nil).status, http.StatusNoContent)
		wantStatus(t, other.send("GET", "/settings/actors/admin", nil).status, http.StatusForbidden)
	})
}
