//go:build cluster

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestWorkOutlastsAKilledNodeACutOffNodeAndAKilledForge(t *testing.T) {
	t.Parallel()
	c := nomad.StartWatching(t, 20*time.Second)
	nodes := map[string]*nomad.Node{}
	for _, node := range c.AddNodes(2, "ash", "birch", "cedar") {
		nodes[node.Name] = node
	}
	check := fmt.Sprintf("promotion: {checks: [{name: test, run: %q}]}\n", gate+"; test ! -e bad")
	d := startDemo(t, c, rig.Files{".bailey/policy.yaml": check})

	// Three runs and the checks of three Places fill the cluster, so some of each are on a node that is lost.
	const draw = `bailey step draw -- sh -c 'od -An -N8 -tx8 /dev/urandom | tee "$BAILEY_PLACE"'`
	before := map[string]api.Run{}
	for i, name := range []string{"good-1", "bad", "good-2"} {
		id := d.start(fmt.Sprint("run-", i), draw+"; bailey step gate -- sh -c '"+gate+"'; bailey step last -- true")
		before[id] = d.reaches(id, "gate")
		d.clone.Git("checkout", "-qb", name, "origin/main").OK()
		d.clone.Commit(name, rig.Files{name: "x\n"})
		d.clone.Git("push", "origin", name).OK()
		d.Admin.Run("place", "promote", "demo", name, "--no-wait").OK()
	}
	rig.Eventually(t, "the cluster is full", func() bool { return d.counts("bailey_jobs_placed 6") })
	var busy []string
	for _, run := range before {
		busy = append(busy, run.Node)
	}
	busy = slices.Compact(slices.Sorted(slices.Values(busy))) // at least two, since each has room for two
	killed, cut := nodes[busy[0]], nodes[busy[1]]

	killed.Kill()
	cut.CutOff()
	rig.Eventually(t, "the forge gives up both nodes", func() bool {
		return strings.Contains(d.Log(), "the worker on "+killed.Name) && strings.Contains(d.Log(), "the worker on "+cut.Name) && !c.Ready(cut.Name)
	})
	cut.Reconnect()
	rig.Eventually(t, "a node is back", func() bool { return c.Ready(cut.Name) })
	rig.Eventually(t, "what is left of the cluster is full", func() bool { return d.counts("bailey_jobs_placed 4") })

	d.Kill()
	orphans := c.Jobs()
	d.Start()
	rig.Eventually(t, "the jobs from before the crash are gone", func() bool {
		return !slices.ContainsFunc(c.Jobs(), func(job *nomadapi.JobListStub) bool {
			return slices.ContainsFunc(orphans, func(orphan *nomadapi.JobListStub) bool { return orphan.ID == job.ID })
		})
	})
	d.openGate()

	for id, was := range before {
		run := d.succeeds(id)
		d.clone.Git("fetch", "origin").OK()
		drawn := d.Admin.Run("run", "output", "demo", id, "draw").OK()
		if len(run.Steps) != 3 || run.Steps[0].Commit != was.Steps[0].Commit || run.Attempt != was.Attempt || run.Node == killed.Name ||
			d.clone.Git("show", run.Commit+":"+run.Place).OK() != drawn || strings.Count(d.log(id), strings.TrimSpace(drawn)) != 1 {
			t.Errorf("a run that was\n%+v\nhas ended as\n%+v\n%s", was, run, d.log(id))
		}
	}
	rig.Eventually(t, "the queue is empty", func() bool { return len(rig.JSON[[]struct{}](d.Admin, "queue", "list", "demo")) == 0 })
	d.clone.Git("fetch", "origin").OK()
	if landed := strings.Fields(d.clone.Git("ls-tree", "--name-only", "origin/main").OK()); !slices.Equal(landed, []string{".bailey", "good-1", "good-2"}) {
		t.Errorf("the trunk has %v", landed)
	}
	d.awaitNoJobs()
	d.Check("demo")

	// With one node's room taken, Nomad would rather fill that one up than use the other.
	sleeper := d.start("sleeper", "bailey wait wake")
	home := d.await(sleeper, "sleeps", func(r api.Run) bool { return r.State == "sleeping" }).Node
	d.awaitNoJobs()
	id := nodeID(t, c, home)
	setEligible(t, c, id, false)
	d.reaches(d.start("other", "bailey step hold -- sleep 1000"), "hold")
	setEligible(t, c, id, true)
	d.Admin.Run("run", "send", "demo", sleeper, "wake").OK()
	if woke := d.succeeds(sleeper).Node; woke != home {
		t.Errorf("a run that slept on %s woke on %s", home, woke)
	}
	d.Stop()
	if jobs := c.Jobs(); len(jobs) > 0 {
		t.Errorf("a forge that has stopped leaves %d jobs", len(jobs))
	}
}

func nodeID(t *testing.T, c *nomad.Secured, name string) string {
	nodes, _, err := c.API.Nodes().List(nil)
	if err != nil {
		t.Fatal(err)
	}
	return nodes[slices.IndexFunc(nodes, func(n *nomadapi.NodeListStub) bool { return n.Name == name })].ID
}

func setEligible(t *testing.T, c *nomad.Secured, id string, eligible bool) {
	if _, err := c.API.Nodes().ToggleEligibility(id, eligible, nil); err != nil {
		t.Fatal(err)
	}
}
