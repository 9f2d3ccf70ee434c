package agents

import (
	"context"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAnyCommandThatCallsTheGatewayGetsATranscript(t *testing.T) {
	t.Parallel()
	leaked := rig.Secret()
	d := newFixture(t, "", "openai", newKey(), func(_ context.Context, r provider.Request) provider.Reply {
		if r.Heard("Count") && len(r.Results) == 0 {
			return provider.Reply{Text: "I count.", Command: "seq 2"}
		}
		return provider.Reply{Text: "The token is " + leaked + " and the key " + r.Key}
	})
	const script = `ask() { python3 -c 'import os, sys, urllib.request as u; u.urlopen(os.environ["OPENAI_BASE_URL"] + sys.argv[1], sys.argv[2].encode()).read()' "$@"; }
		ask /chat/completions '{"stream":true,"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"Count"}]}'
		ask /chat/completions '{"messages":[{"role":"user","content":"Count"},{"role":"assistant"},{"role":"tool","tool_call_id":"call_1","content":"1 2"}]}'
		bailey step turn-1 -- touch asked
		bailey sleep 1ms
		ask /responses '{"input":"Count again"}'`
	id := d.end(rig.JSON[api.Run](d.Admin, "run", "start", "demo", "plain", "--model", "mock", "--", "sh", "-c", script).ID, "succeeded").ID
	// What is outside a step is done again after the sleep, and those calls are turns too.
	if turns := d.turns(id); len(turns) != 5 || len(d.provider.Requests()) != 5 {
		t.Errorf("%d calls made the turns %+v", len(d.provider.Requests()), turns)
	}
	d.holds(d.Admin.Run("run", "transcript", "demo", id).OK(),
		"turn-1, 120 tokens\n  user:\n    Count\n  assistant:\n    I count.\n  bash:\n    seq 2\n  result:\n    1 2\nturn-2, 120 tokens\n  assistant:\n    The token is [secret]",
		"turn-5, 120 tokens\n  user:\n    Count again\n  assistant:\n    I count.\n  exec_command:\n    seq 2")
	d.holds(d.Admin.Run("run", "fork", "demo", id, "other", "--after", "turn-2").Stderr, "no step")
	d.holds(d.Human("outsider").Run("run", "transcript", "demo", id).Stderr, "no repository")
	d.keptNowhere(d.key)
	d.keptNowhere(leaked)
	d.Check("demo")
}
