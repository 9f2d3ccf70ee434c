package triggers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestTriggersWebhooksAndRunsOutliveARename(t *testing.T) {
	t.Parallel()
	f, _ := withTriggers(t, "triggers: [{name: alert, on: webhook, as: agent-1, run: 'true'}]")
	hook := rig.JSON[api.Trigger](f.Admin, "trigger", "enable", "demo", "alert")
	var announced atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Data api.Event }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		announced.Store(message.Data.Repo)
	}))
	t.Cleanup(receiver.Close)
	f.Admin.Run("webhook", "add", "demo", receiver.URL, "--kind", "task-opened").OK()
	working := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "work", "--", "sh", "-c",
		`echo begun in $BAILEY_REPO; until bailey task list "$BAILEY_REPO" | grep -q Onward; do sleep 0.1; done`)
	until(t, f, "begun in demo", "run", "logs", "demo", working.ID)

	f.Admin.Run("repo", "edit", "demo", "--name", "team/app").OK()

	f.Admin.Run("task", "open", "team/app", "Onward").OK()
	rig.Eventually(t, "the webhook names the new name", func() bool { return announced.Load() == "team/app" })
	timestamp := fmt.Sprint(time.Now().Unix())
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, hook.URL, strings.NewReader("{}"))
	request.Header = http.Header{"Webhook-Id": {"a"}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {sign(hook.Secret, "a", timestamp, "{}")}}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Fatalf("the trigger's old address answered %d", reply.StatusCode)
	}
	finished(t, f, 2)
	f.Check("team/app")
}
