package agents

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAnACPAgentThatFailsOrCannotResumeNamesTheCause(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "acp", "openai", newKey(), provider.Commands("echo one >list"))
	with := func(fault string) []string { return []string{"--", "python3", "agent.py", fault} }
	for fault, cause := range map[string]string{"crash": "it ended early (exit status 3)\nout of luck", "refuse": `with the reason "refusal"`} {
		run := d.end(d.start(fault, "Count", with(fault)...), "failed")
		if d.holds(run.Reason, "acp stopped", cause); len(d.turns(run.ID)) != 1 {
			t.Errorf("%s has the turns %+v", fault, d.turns(run.ID))
		}
	}
	d.holds(d.end(d.start("missing", "Count", "--", "no-such-agent"), "failed").Reason, `"no-such-agent": executable file not found`)
	d.holds(d.end(d.start("mute", "Count", "--", "sh", "-c", "echo no protocol here >&2"), "failed").Reason, "it ended early", "no protocol here")

	for fault, cause := range map[string]string{"offline": "through the gateway", "forgetful": "lacks its prompt", "stateful": "previous_response_id"} {
		first := d.end(d.start(fault, "Count", with(fault)...), "succeeded").ID
		calls := len(d.provider.Requests())
		d.holds(d.end(d.start(fault, "Go on", append([]string{"--continue"}, with(fault)...)...), "failed").Reason, "it cannot resume", cause, "the recorded turns are kept")
		if len(d.turns(first)) == 0 || len(d.provider.Requests()) != calls {
			t.Errorf("%s has the turns %+v, and %d more calls", fault, d.turns(first), len(d.provider.Requests())-calls)
		}
	}
	d.holds(d.Admin.Run("run", "start", "demo", "bare", "--harness", "acp", "--model", "mock/any", "--prompt", "Count").Stderr, "needs the agent's command")
	d.holds(d.Admin.Run("run", "start", "demo", "both", "--harness", "pi", "--model", "mock/any", "--prompt", "Count", "--", "true").Stderr, "not both")
	d.holds(d.Admin.Run("run", "start", "demo", "kind", "--harness", "claude", "--model", "mock/any", "--prompt", "Count").Stderr, "use --harness codex or opencode or pi")
	d.holds(d.Human("outsider").Run(append([]string{"run", "start", "demo", "theirs", "--harness", "acp", "--model", "mock/any", "--prompt", "Count"}, with("")...)...).Stderr, "no repository")
}

func TestAConfiguredACPAgentWorksOnItsTask(t *testing.T) {
	t.Parallel()
	d := newFixture(t, "acp", "openai", newKey(), provider.Commands("echo one >list"))
	d.Admin.Agent("coder")
	d.Admin.Run("repo", "grant", "demo", "coder", "writer").OK()
	d.Admin.Run("agent", "configure", "coder", "--harness", "acp", "--run", "python3 agent.py", "--model", "mock/scripted", "--repo", "demo").OK()
	d.Admin.Run("task", "open", "demo", "Count", "--assign", "coder").OK()
	var all []api.Run
	rig.Eventually(t, "a run", func() bool {
		all = rig.JSON[[]api.Run](d.Admin, "run", "list", "demo")
		return len(all) > 0
	})
	d.holds(d.Admin.Run("place", "diff", "demo", d.end(all[0].ID, "succeeded").Place).OK(), "+one")
}
