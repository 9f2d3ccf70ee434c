package http

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"regexp"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestTheSettingsPageEditsARepository(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	base, browser := "http://"+f.HTTP, &http.Client{Jar: must(cookiejar.New(nil))}
	send(t, browser, http.MethodPost, base+"/login/"+path.Base(f.Admin.Run("login").OK()), "")
	settings := send(t, browser, http.MethodGet, base+"/demo/-/settings", "").expect(http.StatusOK, "Make public")
	token := regexp.MustCompile(`name="csrf" value="([^"]+)"`).FindStringSubmatch(settings.text)[1]
	submit := func(target string, fields url.Values) answer {
		t.Helper()
		fields.Set("csrf", token)
		return send(t, browser, http.MethodPost, base+target, fields.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	}

	submit("/demo/-/settings/about", url.Values{"description": {"A <b>bold</b> plan"}}).expect(http.StatusOK, "A &lt;b&gt;bold&lt;/b&gt; plan")
	submit("/demo/-/settings/readers", url.Values{"readers": {"everyone"}, "confirm": {"other"}}).expect(http.StatusBadRequest, "stays private")
	submit("/demo/-/settings/readers", url.Values{"readers": {"everyone"}, "confirm": {"demo"}}).expect(http.StatusOK)
	submit("/demo/-/settings/name", url.Values{"new-name": {"team/app"}}).expect(http.StatusOK, "now named team/app")

	moved := get(t, f, "", "/demo/-/raw/main/README.md?x=1").expect(http.StatusOK, "A demo.")
	if got := moved.Request.URL.RequestURI(); got != "/team/app/-/raw/main/README.md?x=1" {
		t.Errorf("the old link leads to %s", got)
	}
	rig.Run(t, f.Admin.Command(f.Dir, "git", "ls-remote", base+"/demo.git")).OK()

	submit("/team/app/-/settings/readers", url.Values{"readers": {"roles"}}).expect(http.StatusOK, "is now private")
	if hidden := get(t, f, "", "/demo"); hidden.StatusCode == http.StatusOK || hidden.Request.URL.Path != "/demo" {
		t.Errorf("a visitor got %d from %s", hidden.StatusCode, hidden.Request.URL)
	}
}
