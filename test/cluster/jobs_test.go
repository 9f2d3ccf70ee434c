//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func (d demo) propose(place string) {
	d.clone.Commit("Change", rig.Files{"version": place + "\n"})
	d.clone.Git("push", "origin", "HEAD:"+place).OK()
}

func (d demo) check(place string) api.Check {
	return rig.JSON[api.PlaceDetail](d.Admin, "place", "show", "demo", place).Checks[0]
}

func TestAPreviewWaitsForItsVisitorsTurnAndIsSetUpInItsOwnJob(t *testing.T) {
	t.Parallel()
	c := nomad.Start(t)
	node := c.AddNodes(1, "ash")[0]
	d := startDemo(t, c, rig.Files{"app.pl": rig.PreviewApp, ".agents/setup": "# inputs: version\nif test -e version; then " + gate + "; touch set-up; fi\n",
		".bailey/policy.yaml": "environment: {preview: {run: 'test -e set-up && exec perl app.pl', port: 3000}}\n"}, "--preview-domain", "localhost")
	d.propose("change")
	first := d.start("first", "bailey step hold -- sleep 1000")
	d.reaches(first, "hold")
	second := d.start("second", "bailey step hold -- sleep 1000")
	rig.Eventually(t, "the second run waits", func() bool { return d.counts("bailey_jobs_waiting 1") })

	link := d.Admin.Run("place", "preview", "demo", "change").OK()
	visitor := d.Visitor(link)
	rig.Eventually(t, "the preview says why it waits", func() bool {
		_, page := visitor.Load(link, "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document")
		link = "/"
		return strings.Contains(page, "it waits for room in the cluster")
	})
	if jobs := len(c.Jobs()); jobs != 1 || !d.counts("bailey_jobs_waiting 2") {
		t.Fatalf("the preview is not in line behind its visitor's run: Nomad has %d jobs", jobs)
	}
	d.Admin.Run("run", "cancel", "demo", first).OK()
	d.reaches(second, "hold")
	d.Admin.Run("run", "cancel", "demo", second).OK()

	setups := func(caches string) int {
		found, _ := filepath.Glob(caches + "/*/setup/*")
		return len(found)
	}
	rig.Eventually(t, "the preview's set-up is under way, in the only job", func() bool { return setups(node.Caches+"/*") == 2 && len(c.Jobs()) == 1 })
	job, _, err := c.API.Jobs().Info(c.Jobs()[0].ID, nil)
	if err != nil {
		t.Fatal(err)
	}
	if asked := job.TaskGroups[0].Tasks[0].Resources; *asked.CPU != 1000 || *asked.MemoryMB != nomad.RunMemory || setups(d.Data+"/runs") > 0 {
		t.Errorf("its job asks for %d MHz and %d MiB, and the forge has %d set-ups", *asked.CPU, *asked.MemoryMB, setups(d.Data+"/runs"))
	}
	d.openGate()
	if status, body := visitor.Load("/"); status != 200 || !strings.HasPrefix(body, "change") {
		t.Errorf("the preview answers %d:\n%s", status, body)
	}
}

func TestAJobThatCrashesItsWorkersIsGivenUpAndCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	c := nomad.Start(t)
	node := c.AddNodes(2, "ash")[0]
	d := startDemo(t, c, rig.Files{".bailey/policy.yaml": fmt.Sprintf("promotion: {checks: [{name: test, run: %q}]}\n", gate)})
	// This bailey kills its worker once a process below that waits at the gate.
	install(t, node, []byte(`#!/bin/sh
below() { for child in $(cat /proc/$1/task/*/children); do tr '\0' ' ' </proc/$child/cmdline; echo; below $child; done; }
(until below $$ 2>/dev/null | grep -qx 'sleep 1 '; do sleep 0.3; done; echo 'out of luck' >&2; kill -KILL $$) &
exec `+rig.Binary(t)+" worker\n"))
	id := d.start("work", "bailey step one -- touch one; "+gate)
	d.propose("change")
	d.waitsBecause(id, "a worker has crashed on ash: out of luck")
	run := d.await(id, "fails", func(r api.Run) bool { return r.State == "failed" })
	rig.Eventually(t, "the check is given up", func() bool { return d.check("change").State == "failed" })
	for _, reason := range []string{run.Reason, d.check("change").Reason} {
		if !strings.Contains(reason, "times in a row; the last was on ash: ") {
			t.Errorf("the reason is %q", reason)
		}
	}
	if events := d.Admin.Run("events", "demo", "--kind", "check-failed", "--json").OK(); strings.Contains(events, "check-failed") {
		t.Errorf("the crashes count against the Place: %s", events)
	}
	d.awaitNoJobs()

	install(t, node, []byte("#!/bin/sh\nexec "+rig.Binary(t)+" worker\n"))
	d.openGate()
	d.Admin.Run("run", "retry", "demo", id).OK()
	if again := d.succeeds(id); again.Steps[0].Commit != run.Steps[0].Commit {
		t.Errorf("the recorded step was repeated: %+v", again.Steps)
	}
	d.Admin.Run("place", "promote", "demo", "change").OK()
}

func TestOnlyTheNodesNeedToolchainsHarnessesAndASandbox(t *testing.T) {
	t.Parallel()
	c := nomad.Start(t)
	c.AddNodes(1, "ash")
	tools := filepath.Join(t.TempDir(), "tools")
	here, _ := os.Getwd()
	relative, _ := filepath.Rel(here, tools)
	d := startDemo(t, c, rig.Files{"README.md": "demo\n"}, "--mount", relative)
	id := d.start("work", "cat "+tools+"/version")
	d.waitsBecause(id, "the worker on ash", "it lacks a folder of --mount", tools)
	if err := os.Mkdir(tools, 0o755); err != nil {
		t.Fatal(err)
	}
	write(t, tools+"/version", []byte("one\n"))
	if d.succeeds(id); d.log(id) != "one" {
		t.Errorf("the run printed %q", d.log(id))
	}

	d.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", "http://"+rig.Reserve(t), "--key", "none").OK()
	id = rig.JSON[api.Run](d.Admin, "run", "start", "demo", "agent", "--harness", "pi", "--model", "mock/any", "--prompt", "Count").ID
	d.await(id, "names the node that lacks its harness", func(r api.Run) bool { return strings.Contains(r.Reason, "pi is not installed on the node ash") })

	doctor := d.Admin.Command(d.Dir, "sh", "-c", withoutSandbox+` "$@"`, "sh", rig.Binary(t), "doctor", "--data", d.Data)
	doctor.Env = append(doctor.Env, c.Env()...)
	if report := rig.Run(t, doctor).OK(); !strings.Contains(report, "unless this machine is also a node") {
		t.Errorf("doctor says:\n%s", report)
	}
}
