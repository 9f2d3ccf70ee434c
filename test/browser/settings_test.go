package browser_test

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestSettingsFormsDoOnlyWhatTheySay(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	dev := f.Human("dev")
	dev.Agent("helper")
	admin := signInPlainly(t, f, f.Admin)
	token := admin.formToken()

	t.Run("a reload makes no second token", func(t *testing.T) {
		newForm := func() url.Values {
			shown := regexp.MustCompile(`name="shown" value="(\d+)"`).FindStringSubmatch(admin.send("GET", "/settings", nil).body)[1]
			return url.Values{"csrf": {token}, "shown": {shown}, "name": {"laptop"}, "expires": {"30d"}}
		}
		form := newForm()
		wantStatus(t, admin.send("POST", "/settings/actors/admin/tokens", form).status, http.StatusOK)
		wantStatus(t, admin.send("POST", "/settings/actors/admin/tokens", form).status, http.StatusConflict)
		wantStatus(t, admin.send("POST", "/settings/actors/admin/tokens", newForm()).status, http.StatusOK)
		if tokens := rig.JSON[[]api.Token](f.Admin, "token", "list"); len(tokens) != 2 {
			t.Errorf("two forms made the tokens %+v", tokens)
		}
	})

	t.Run("a private key is not shown back", func(t *testing.T) {
		saved, err := os.ReadFile(dev.Key)
		if err != nil {
			t.Fatal(err)
		}
		private := string(saved)
		part := strings.Split(private, "\n")[3]
		for _, sent := range []struct {
			path string
			form url.Values
		}{
			{"/settings/actors/admin/keys", url.Values{"csrf": {token}, "key": {private}}},
			{"/settings/actors/admin/keys", url.Values{"csrf": {token}, "key": {part}}},
			{"/settings/actors/admin/keys", url.Values{"csrf": {token}, "key": {dev.PublicKey() + "\n" + private}}},
			{"/settings/agents", url.Values{"csrf": {"of an earlier sign-in"}, "name": {"new"}, "key": {private}}},
			{"/settings/users", url.Values{"csrf": {token}, "name": {private}, "key": {f.Stranger("new").PublicKey()}}},
		} {
			reply := admin.send("POST", sent.path, sent.form)
			if shown := html.UnescapeString(reply.body); reply.status/100 != 4 || strings.Contains(shown, part) || !strings.Contains(shown, "is left out") {
				t.Errorf("%s: status %d\n%s", sent.path, reply.status, reply.body)
			}
		}
	})

	t.Run("an agent is not enabled while its owner is disabled", func(t *testing.T) {
		f.Admin.Run("user", "disable", "dev").OK()
		f.Admin.Run("agent", "enable", "helper").Refused("user enable dev")
		if page := admin.send("GET", "/settings/actors/helper", nil).body; !strings.Contains(page, "because its owner is") || strings.Contains(page, ">Enable<") {
			t.Errorf("the agent's page is\n%s", page)
		}
		wantStatus(t, admin.send("POST", "/settings/actors/helper/state", url.Values{"csrf": {token}, "state": {"enabled"}}).status, http.StatusConflict)
	})
}

func TestRemovingYourOnlyKeyAsksFirst(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	dev := f.Human("dev")
	dev.Run("key", "remove", "dev", rig.JSON[[]api.Key](dev, "key", "list", "dev")[0].Fingerprint).Refused("--last")
	tab := chrome.SignIn(t, f, dev)
	tab.Go("/settings")
	tab.Click("Remove")
	tab.Sees("This is your only key.")
	tab.Inspect("remove-key")
	dev.Run("whoami").OK()
	tab.Click("Remove it all the same")
	tab.Follow("Remove the key")
	tab.Sees("Sign in") // the session came from that key
	dev.Run("whoami").Refused()
}
