package agents

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// The forge is killed as soon as the run has had one reply, and has sent its next call.
func TestACrashLosesNoCountedCall(t *testing.T) {
	t.Parallel()
	second := newGate()
	d := newFixture(t, "", "openai", newKey(), func(ctx context.Context, r provider.Request) provider.Reply {
		if r.Heard("second") {
			second.pass(ctx)
		}
		return provider.Reply{Text: "Done."}
	})
	d.Admin.Run("model", "price", "mock/any", "--input", "1000", "--output", "5000").OK()
	const calls = `import os, urllib.request as u
for word in b"first", b"second":
    u.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b'{"input": "%s"}' % word).read()`
	id := rig.JSON[api.Run](d.Admin, "run", "start", "demo", "spend", "--model", "mock/any", "--", "python3", "-c", calls).ID
	second.await(t)
	d.Kill()
	close(second.open)
	d.Start()
	run, usage := d.end(id, "succeeded"), rig.JSON[[]api.Usage](d.Admin, "usage")
	if len(usage) != 1 || usage[0].Tokens != run.Usage.Tokens || run.Usage.Calls != 3 || run.Cost != 0.6 {
		t.Errorf("the run has spent %+v, and the forge counts %+v", run.Usage, usage)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+d.HTTP+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+rig.JSON[api.NewToken](d.Admin, "token", "create", "metrics").Token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	metrics, _ := io.ReadAll(reply.Body)
	d.holds(string(metrics), `bailey_model_tokens_total{kind="output"} 40`, "bailey_model_cost_total 0.4")
}

const askThroughMCP = `printf '%s\n' \
'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}' \
'{"jsonrpc":"2.0","method":"notifications/initialized"}' \
'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ask","arguments":{"question":"Which shape?"}}}' | bailey mcp`

// An agent asks with the command, through MCP and as its last words, and then hits its model's cap.
func TestAnAgentAsksAndGoesOn(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "codex", "openai", newKey(), func(_ context.Context, r provider.Request) provider.Reply {
		switch {
		case r.Heard("Large."):
			return provider.Reply{Command: "echo blue large > order"}
		case r.Heard("Round."):
			return provider.Reply{Text: "Thank you.\n\nWhich size?"}
		case r.Heard("Blue."):
			return provider.Reply{Command: askThroughMCP}
		}
		return provider.Reply{Command: "bailey ask 'Which colour?'"}
	})
	d.Admin.Run("model", "price", "mock/scripted", "--input", "10000", "--output", "0").OK()
	d.Admin.Run("model", "cap", "mock", "--monthly", "4").OK()
	id := d.start("order", "Place the order")
	rig.Eventually(t, "the agent asks", func() bool { return d.show(id).Question == "Which colour?" })
	d.Admin.Run("run", "send", "demo", id, "answer", "Blue.").OK()
	rig.Eventually(t, "the agent asks again", func() bool { return d.show(id).Question == "Which shape?" })
	d.Admin.Run("run", "send", "demo", id, "answer", "Round.").OK()
	if run := d.end(id, "succeeded"); run.Activity != "asking" || run.Question != "Which size?" || run.Title != "Place the order" {
		t.Fatalf("the run %q is %s, with the question %q", run.Title, run.Activity, run.Question)
	}
	d.holds(d.Admin.Run("inbox").OK(), "asks: Which size?")
	next := d.end(rig.JSON[api.Run](d.Admin, "run", "send", "demo", id, "answer", "Large.").ID, "failed")
	d.holds(next.Reason, "has spent its monthly cap: 4.00 of 4.00", "run retry demo "+next.ID)
	d.holds(d.file(next.ID, "order"), "blue large")
	if activity := d.show(id).Activity; activity != "done" || len(next.Steps) != 1 || next.Title != "Place the order" || !d.last().Heard("Place the order") {
		t.Errorf("the answered run is %s, and the next is %q with %d turns", activity, next.Title, len(next.Steps))
	}
}

// Each call costs more than the cap, and the provider answers none until every run has sent its own.
func TestRunsSideBySidePassACapByOneCall(t *testing.T) {
	t.Parallel()
	answer := newGate()
	d := newFixture(t, "", "openai", newKey(), func(ctx context.Context, _ provider.Request) provider.Reply {
		answer.pass(ctx)
		return provider.Reply{Text: "Done."}
	})
	d.Admin.Run("model", "price", "mock/any", "--input", "20000", "--output", "0").OK()
	d.Admin.Run("model", "cap", "mock", "--monthly", "1").OK()
	const call = `import http.client, os, urllib.parse as p
c = http.client.HTTPConnection(p.urlparse(os.environ["OPENAI_BASE_URL"]).netloc)
c.request("POST", "/v1/responses", b'{"input": "%s"}' % (b"word " * 80))
print("SENT".lower(), flush=True)
print(c.getresponse().read())`
	var ids []string
	for _, place := range []string{"one", "two"} {
		id := rig.JSON[api.Run](d.Admin, "run", "start", "demo", place, "--model", "mock/any", "--", "python3", "-c", call).ID
		rig.Eventually(t, "the run has called", func() bool { return strings.Contains(d.Admin.Run("run", "logs", "demo", id).OK(), "sent") })
		answer.await(t)
		ids = append(ids, id)
	}
	close(answer.open)
	first, second := d.end(ids[0], "succeeded"), d.end(ids[1], "succeeded")
	d.holds(d.Admin.Run("run", "logs", "demo", second.ID).OK(), "has spent its monthly cap: 2.00 of 1.00")
	if calls := len(d.provider.Requests()); calls != 1 || first.Cost != 2 {
		t.Errorf("the provider had %d calls, and the first cost %g", calls, first.Cost)
	}
}
