package triggers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func sign(secret, id, timestamp, body string) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "." + body))
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func TestOnlyAFreshSignedWebhookFires(t *testing.T) {
	t.Parallel()
	f, _ := withTriggers(t, "triggers: [{name: alert, on: webhook, as: agent-1, run: bailey wait trigger > event, per_hour: 2}]")
	hook := rig.JSON[api.Trigger](f.Admin, "trigger", "enable", "demo", "alert")
	post := func(want int, url, secret, id string, age time.Duration, body string) string {
		t.Helper()
		timestamp := fmt.Sprint(time.Now().Add(-age).Unix())
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		request.Header = http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {"v1,old " + sign(secret, id, timestamp, body)}}
		request.Close = true
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		said, _ := io.ReadAll(reply.Body)
		if reply.StatusCode != want {
			t.Errorf("got %d, want %d: %s", reply.StatusCode, want, said)
		}
		return string(said)
	}
	if post(403, hook.URL, "whsec_AAAA", "a", 0, "{}") != post(403, strings.Replace(hook.URL, "demo", "none", 1), hook.Secret, "a", 0, "{}") {
		t.Error("a refusal tells which repositories exist")
	}
	post(403, hook.URL, hook.Secret, "a", 10*time.Minute, "{}")
	post(403, hook.URL, hook.Secret, "a", -10*time.Minute, "{}")
	post(413, hook.URL, hook.Secret, "a", 0, strings.Repeat("x", 49<<10))
	post(400, hook.URL, hook.Secret, "a", 0, "\xff")
	leaked := rig.Secret()
	post(200, hook.URL, hook.Secret, "a", 0, `{"disk": "full", "leak": "`+leaked+`"}`)
	f.Kill()
	f.Start()
	post(409, hook.URL, hook.Secret, "a", 0, "{}")
	if event := f.Admin.Run("run", "file", "demo", finished(t, f, 1)[0].ID, "event").OK(); !strings.Contains(event, `\"disk\": \"full\"`) || strings.Contains(event, leaked) {
		t.Errorf("the run got %s", event)
	}

	if again := rig.JSON[api.Trigger](f.Admin, "trigger", "enable", "demo", "alert"); again.Secret != "" {
		t.Error("the secret was shown again")
	}
	renewed := rig.JSON[api.Trigger](f.Admin, "trigger", "enable", "demo", "alert", "--new-secret")
	post(403, hook.URL, hook.Secret, "b", 0, "{}")
	post(200, hook.URL, renewed.Secret, "b", 0, strings.Repeat("\x01", 48<<10))
	post(429, hook.URL, renewed.Secret, "c", 0, "{}")
	if event := f.Admin.Run("run", "file", "demo", finished(t, f, 2)[0].ID, "event").OK(); !strings.HasSuffix(event, `"cut":true}`) {
		t.Errorf("the run got %.200s", event)
	}
	f.Check("demo")
}

func TestEventsAreSentSignedAndInOrderUntilTheyArrive(t *testing.T) {
	t.Parallel()
	f, _ := withTriggers(t, "")
	var mu sync.Mutex
	var secret string
	var titles []string
	up, refusedOnce := false, false
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		var message struct{ Data api.Event }
		switch err := json.Unmarshal(body, &message); {
		case err != nil || r.URL.Path != "/private-path" ||
			r.Header.Get("Webhook-Signature") != sign(secret, r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), string(body)):
			t.Errorf("%s got %v %s", r.URL, r.Header, body)
		case !up:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case message.Data.Title == "Refused" && !refusedOnce:
			refusedOnce = true
			w.WriteHeader(http.StatusBadRequest)
		default:
			titles = append(titles, message.Data.Title)
		}
	}))
	t.Cleanup(receiver.Close)

	maintainer := f.Human("maintainer")
	f.Admin.Run("repo", "grant", "demo", "maintainer", "maintainer").OK()
	maintainer.Run("webhook", "add", "demo", receiver.URL).Refused("only an admin")
	f.Admin.Run("webhook", "add", "demo", "ftp://example.invalid").Refused("not an HTTP address")
	hook := rig.JSON[api.Webhook](f.Admin, "webhook", "add", "demo", receiver.URL+"/private-path", "--kind", "task-opened")
	mu.Lock()
	secret = hook.Secret
	mu.Unlock()
	for _, title := range []string{"One", "Refused", "Two"} {
		f.Admin.Run("task", "open", "demo", title, "--assign", "agent-1").OK()
	}
	until(t, f, "redirects", "webhook", "list", "demo")
	f.Kill()
	f.Start()
	mu.Lock()
	up = true // only now, or a last try of the killed forge could count
	mu.Unlock()
	until(t, f, `"delivered":3,"dropped":0,"fault":""`, "webhook", "list", "demo", "--json")
	mu.Lock()
	if !slices.Equal(titles, []string{"One", "Refused", "Two"}) {
		t.Errorf("the receiver got %q", titles)
	}
	mu.Unlock()

	kept := f.Log() + f.Admin.Run("webhook", "list", "demo", "--json").OK()
	for _, name := range []string{"accounts.db", "accounts.db-wal"} {
		content, _ := os.ReadFile(filepath.Join(f.Data, name))
		kept += string(content)
	}
	if strings.Contains(kept, hook.Secret) || strings.Contains(kept, "private-path") {
		t.Error("the secret or the URL is kept in the clear")
	}
	maintainer.Run("webhook", "remove", "demo", hook.ID).OK()
	until(t, f, "(?s)webhook remove.*webhook add", "audit", "list")
}

func TestAReceiverCanAskForAPauseOrForNoMore(t *testing.T) {
	t.Parallel()
	f, _ := withTriggers(t, "")
	var sentToGone, sentToBusy atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/gone":
			sentToGone.Add(1)
			w.WriteHeader(http.StatusGone)
		case "/busy":
			sentToBusy.Add(1)
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	t.Cleanup(receiver.Close)
	for _, path := range []string{"/gone", "/busy", "/well"} {
		f.Admin.Run("webhook", "add", "demo", receiver.URL+path, "--kind", "task-opened").OK()
	}
	f.Admin.Run("task", "open", "demo", "One").OK()
	until(t, f, "(?s)pause of 1h0m0s.*410 Gone", "webhook", "list", "demo")
	rig.Eventually(t, "the next attempt is an hour away", func() bool { return strings.Contains(f.Log(), "retry=1h0m0s") })
	if sent := sentToBusy.Load(); sent != 1 {
		t.Errorf("the busy receiver got %d messages", sent)
	}

	f.Stop()
	f.Start()
	f.Admin.Run("task", "open", "demo", "Two").OK()
	until(t, f, `(?s)"delivered":2.*410 Gone`, "webhook", "list", "demo", "--json")
	f.Stop()
	if sent := sentToGone.Load(); sent != 1 {
		t.Errorf("the receiver that is gone got %d messages", sent)
	}
	if sent := sentToBusy.Load(); sent != 1 {
		t.Errorf("after a restart, the busy receiver has got %d messages", sent)
	}
}
