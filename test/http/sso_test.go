package http

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// provider signs everyone in as subject-1. Its code is the query that asked for it.
type provider struct {
	*httptest.Server
	tamper atomic.Value // func(claims map[string]any)
}

func startProvider(t *testing.T) *provider {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}
	mux := http.NewServeMux()
	p := &provider{Server: httptest.NewServer(mux)}
	t.Cleanup(p.Close)
	discovery.SetIssuer(p.URL)
	p.tamper.Store(func(map[string]any) {})
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {r.URL.RawQuery}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		asked := must(url.ParseQuery(r.FormValue("code")))
		if _, secret, _ := r.BasicAuth(); secret != "client-secret" || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		claims := map[string]any{"iss": p.URL, "aud": "forge", "sub": "subject-1", "preferred_username": "admin", "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}
		p.tamper.Load().(func(map[string]any))(claims)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "unused", "token_type": "Bearer", "id_token": %q}`, oidctest.SignIDToken(key, "key", oidc.RS256, string(must(json.Marshal(claims)))))
	})
	return p
}

func newBrowser() *http.Client { return &http.Client{Jar: must(cookiejar.New(nil))} }

func sessionsOf(a *rig.Actor) int {
	return len(rig.JSON[[]api.Token](a, "token", "list", "--kind", "session"))
}

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	f := rig.Start(t, "--oidc-issuer", p.URL, "--oidc-client-id", "forge", "--oidc-client-secret", "client-secret")
	reviewer, base := f.Human("reviewer"), "http://"+f.HTTP
	signIn := func(browser *http.Client) answer { return send(t, browser, http.MethodGet, base+"/login/sso", "") }

	// A name that the provider claims counts for nothing.
	signIn(newBrowser()).expect(http.StatusForbidden, `"subject-1"`, "sso link NAME SUBJECT")
	reviewer.Run("sso", "link", "reviewer", "subject-1").Refused("only an admin")
	f.Admin.Run("sso", "link", reviewer.Agent("agent-1").Name, "subject-1").Refused("for humans")
	f.Admin.Run("sso", "link", "reviewer", "subject-1").OK()
	f.Admin.Run("sso", "link", "admin", "subject-1").Refused("already linked")

	browser := newBrowser()
	link := signIn(browser).expect(http.StatusOK, "Sign in as reviewer").Request.URL.String()
	send(t, browser, http.MethodPost, link, "").expect(http.StatusOK, "reviewer")

	signIn(http.DefaultClient).expect(http.StatusForbidden, "another browser")
	for changed, accepted := range map[string]bool{
		`{"nonce": "other"}`: false, `{"iss": "https://id.invalid"}`: false, `{"exp": 1}`: false, `{"sub": ""}`: false, `{"sub": "SUBJECT-1"}`: false,
		`{"aud": "other"}`: false, `{"azp": "other"}`: false, `{"aud": ["forge", "other"]}`: false,
		`{"aud": ["forge", "other"], "azp": "forge"}`: true,
	} {
		p.tamper.Store(func(claims map[string]any) { _ = json.Unmarshal([]byte(changed), &claims) })
		if got := signIn(newBrowser()); (got.StatusCode == http.StatusOK) != accepted {
			t.Errorf("a token with %s got the status %d", changed, got.StatusCode)
		}
	}
	p.tamper.Store(func(map[string]any) {})
	f.Admin.Run("user", "disable", "reviewer").OK()
	signIn(newBrowser()).expect(http.StatusForbidden, "disabled")
	f.Admin.Run("user", "enable", "reviewer").OK()

	before := sessionsOf(reviewer)
	f.Admin.Run("sso", "unlink", "reviewer").OK()
	if after := sessionsOf(reviewer); before != 1 || after != 0 {
		t.Errorf("%d sessions before unlinking, and %d after", before, after)
	}
}

func TestALoginLinkWorksOnce(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	link := f.Admin.Run("login").OK()
	send(t, http.DefaultClient, http.MethodHead, link, "")
	send(t, http.DefaultClient, http.MethodGet, link, "").expect(http.StatusOK, "Sign in as admin")
	if opened := sessionsOf(f.Admin); opened != 0 {
		t.Fatalf("previews opened %d sessions", opened)
	}
	t.Run("browsers", func(t *testing.T) {
		for range 8 {
			t.Run("at once", func(t *testing.T) {
				t.Parallel()
				send(t, newBrowser(), http.MethodPost, link, "")
			})
		}
	})
	if opened := sessionsOf(f.Admin); opened != 1 {
		t.Errorf("one link opened %d sessions", opened)
	}
}
