//go:build cluster

package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestMain(m *testing.M) { proof.Main(m) }

// gate is a command that waits until the test calls openGate.
const gate = "until git ls-remote --exit-code origin refs/tags/go >/dev/null; do sleep 1; done"

// demo is a forge with that repository.
type demo struct {
	*rig.Forge
	t       *testing.T
	cluster *nomad.Secured
	clone   *rig.Clone
	token   string // for the metrics
}

func startDemo(t *testing.T, c *nomad.Secured, files rig.Files, flags ...string) demo {
	d := demo{Forge: c.Forge(), t: t, cluster: c}
	d.Flags = append(d.Flags, flags...)
	d.Start()
	d.token = rig.JSON[struct{ Token string }](d.Admin, "token", "create", "metrics").Token
	d.clone = d.Seed("demo", files)
	return d
}

func (d demo) openGate() { d.clone.Git("push", "origin", "origin/main:refs/tags/go").OK() }

func (d demo) start(place, script string) string {
	return rig.JSON[api.Run](d.Admin, "run", "start", "demo", place, "--", "sh", "-ec", script).ID
}

func (d demo) show(id string) api.Run { return rig.JSON[api.Run](d.Admin, "run", "show", "demo", id) }

func (d demo) log(id string) string { return d.Admin.Run("run", "logs", "demo", id).OK() }

// await fails if the run ends before it is as wanted.
func (d demo) await(id, what string, wanted func(api.Run) bool) (run api.Run) {
	d.t.Helper()
	rig.Eventually(d.t, "the run "+what, func() bool {
		run = d.show(id)
		return wanted(run) || !run.Ended.IsZero()
	})
	if !wanted(run) {
		d.t.Fatalf("it is not so that the run %s: it is %s, %s\n%s", what, run.State, run.Reason, d.log(id))
	}
	return run
}

func (d demo) succeeds(id string) api.Run {
	d.t.Helper()
	return d.await(id, "succeeds", func(r api.Run) bool { return r.State == "succeeded" })
}

func (d demo) reaches(id, step string) api.Run {
	d.t.Helper()
	return d.await(id, "reaches the step "+step, func(r api.Run) bool { return r.Doing == step })
}

func (d demo) waitsBecause(id string, phrases ...string) {
	d.t.Helper()
	d.await(id, "waits because of "+strings.Join(phrases, ", "), func(r api.Run) bool {
		return r.State == "queued" && !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(r.Reason, phrase) })
	})
}

func (d demo) awaitNoJobs() {
	d.t.Helper()
	rig.Eventually(d.t, "Nomad has no job", func() bool { return len(d.cluster.Jobs()) == 0 })
}
