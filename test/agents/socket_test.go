package agents

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The harness uses HTTP, so Codex is a plain command here.
func TestACommandUsesResponsesOverWebSocket(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "", "openai", newKey(), func(ctx context.Context, r provider.Request) provider.Reply {
		if strings.Contains(r.Body, `"generate":false`) { // Codex warms up the connection
			return provider.Reply{}
		}
		return provider.Commands("echo one >list")(ctx, r)
	})
	const script = `exec "$0" exec --dangerously-bypass-approvals-and-sandbox -m scripted -c model_provider=own -c analytics.enabled=false --disable plugins --disable apps ` +
		`-c "model_providers.own={name='own',base_url='$OPENAI_BASE_URL',env_key='OPENAI_API_KEY',supports_websockets=true}" Count </dev/null`
	programs, err := filepath.Glob(rig.Harnesses(t) + "/@openai/codex-*/vendor/*/*/codex")
	if len(programs) == 0 {
		t.Fatalf("Codex's own program is not where npm used to put it: %v", err)
	}
	id := rig.JSON[api.Run](d.Admin, "run", "start", "demo", "socket", "--model", "mock", "--budget", "9000", "--", "sh", "-c", script, programs[0]).ID
	run, calls := d.end(id, "succeeded"), d.provider.Requests()
	if d.file(id, "list") != "one" || run.Usage.Total != len(calls)*perCall {
		t.Errorf("the file %q, and %+v for %d calls", d.file(id, "list"), run.Usage, len(calls))
	}
	for _, r := range calls {
		if r.Key != d.key || r.Header.Get("Upgrade") != "websocket" {
			t.Errorf("a call had the headers %v", r.Header)
		}
	}
	d.holds(d.last().Body, `"previous_response_id"`, `"max_output_tokens"`)
}
