//go:build cluster

package cluster

import (
	"bytes"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// counts reports whether the forge's metrics have each of these lines.
func (d demo) counts(lines ...string) bool {
	request, _ := http.NewRequestWithContext(d.t.Context(), http.MethodGet, "http://"+d.HTTP+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+d.token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(string(text), "\n"+line+"\n") })
}

func (d demo) doctor(env ...string) rig.Result {
	cmd := d.Admin.Command(d.Dir, rig.Binary(d.t), "doctor", "--data", d.Data)
	cmd.Env = slices.Concat(cmd.Env, d.cluster.Env(), env)
	return rig.Run(d.t, cmd)
}

func (d demo) doctorFinds(phrase string, env ...string) {
	d.t.Helper()
	if found := d.doctor(env...); found.Status != 1 || !strings.Contains(found.Stdout, phrase) {
		d.t.Errorf("doctor does not find %q:\n%s", phrase, found.Stdout)
	}
}

// restart gives the forge these variables and flags, until the next restart.
func (d demo) restart(env []string, flags ...string) {
	d.Stop()
	usual := d.Flags
	d.Flags = slices.Concat(usual, flags)
	d.Prepare = func(cmd *exec.Cmd) { cmd.Env = slices.Concat(cmd.Env, d.cluster.Env(), env) }
	d.Start()
	d.Flags = usual
}

func write(t *testing.T, path string, content []byte) {
	if err := os.WriteFile(path, content, 0o755); err != nil {
		t.Fatal(err)
	}
}

// install replaces a node's bailey.
func install(t *testing.T, node *nomad.Node, program []byte) {
	write(t, node.Bailey+".new", program)
	if err := os.Rename(node.Bailey+".new", node.Bailey); err != nil {
		t.Fatal(err)
	}
}

// withoutSandbox executes the words after it where no sandbox can be made.
const withoutSandbox = `unshare --map-current-user --keep-caps sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' sh`

func TestWorkWaitsAndSaysWhyWhileTheClusterCannotTakeIt(t *testing.T) {
	t.Parallel()
	c := nomad.Start(t)
	d := startDemo(t, c, rig.Files{".bailey/policy.yaml": "promotion: {checks: [{name: test, run: 'true'}]}\n"})
	id := d.start("work", "echo made > file")
	d.clone.Commit("Change", rig.Files{"change": "x\n"})
	d.clone.Git("push", "origin", "HEAD:change").OK()
	d.Admin.Run("place", "promote", "demo", "change", "--no-wait").OK()
	d.waitsBecause(id, "no nodes were eligible")

	d.restart(nil, "--nomad", "http://"+rig.Reserve(t))
	d.waitsBecause(id, "cannot reach Nomad", "connection refused")
	d.doctorFinds("cannot reach Nomad")
	rig.Eventually(t, "the check says so too", func() bool {
		check := rig.JSON[api.PlaceDetail](d.Admin, "place", "show", "demo", "change").Checks[0]
		return check.State == "waiting" && strings.Contains(check.Reason, "cannot reach Nomad")
	})

	wrong := "NOMAD_TOKEN=00000000-0000-4000-8000-000000000000"
	d.restart([]string{wrong})
	d.waitsBecause(id, "refuses the forge's token")
	d.doctorFinds("refuses the forge's token", wrong)

	node := c.AddNodes(1, "ash")[0]
	d.restart(nil, "--run-memory", "64GiB")
	d.waitsBecause(id, "fits no node", "--run-memory", "65536 MiB", `dimension "memory" exhausted on 1 nodes`)
	d.doctorFinds("a job fits no node")

	// Each of these takes the place of the node's bailey.
	program, err := os.ReadFile(rig.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	wrapped := func(start string) []byte { return []byte("#!/bin/sh\n" + start + " " + rig.Binary(t) + " worker\n") }
	for _, broken := range []struct {
		program []byte
		cause   string
	}{
		{bytes.ReplaceAll(program, []byte("(devel)"), []byte("v0.0.01")), "it has version v0.0.01 of bailey"},
		{wrapped("BAILEY_FORGE_KEY='" + strings.TrimSpace(d.Admin.PublicKey()) + "'"), "is not this job's forge"},
		{wrapped(withoutSandbox), "user namespace"},
	} {
		install(t, node, broken.program)
		d.restart(nil)
		d.waitsBecause(id, "the worker on ash", broken.cause)
		d.doctorFinds(broken.cause)
	}
	install(t, node, wrapped("exec"))
	d.restart(nil, "--url", "http://127.0.0.1") // which on a node is the node itself
	d.waitsBecause(id, "the worker on ash", "cannot reach the forge", "--ssh")

	target, _ := url.Parse(c.URL)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer secure.Close()
	d.restart(nil, "--nomad", secure.URL)
	d.waitsBecause(id, "certificate")
	authority := filepath.Join(d.Dir, "ca.pem")
	write(t, authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	d.restart([]string{"NOMAD_CACERT=" + authority}, "--nomad", secure.URL)
	if run := d.succeeds(id); run.Node != "ash" || run.Commit == "" || run.Attempt != 1 || run.Reason != "" {
		t.Errorf("the run has ended as %+v", run)
	}
	rig.Eventually(t, "the Place lands", func() bool {
		return rig.JSON[api.Place](d.Admin, "place", "show", "demo", "change").State == "promoted"
	})
	if report := d.doctor("NOMAD_CACERT=" + authority).OK(); !strings.Contains(report, "1 ready node, with room for 1 job") {
		t.Errorf("doctor says:\n%s", report)
	}
	d.Stop()
}

func TestANodeGetsOneJobForEachTicketAndKeepsOnlyWhatItMay(t *testing.T) {
	t.Parallel()
	c := nomad.Start(t)
	node := c.AddNodes(1, "ash")[0]
	const private = "correct-horse-battery-staple"
	d := startDemo(t, c, rig.Files{"notes": private + "\n", ".agents/setup": "echo setting up; cp notes cached\n"})
	d.Seed("other", rig.Files{"file": "another repository's text\n"})
	holding := func(text string) []string {
		onNode := *d.Forge
		onNode.Data = node.Caches
		return onNode.Holding(text)
	}

	first := d.start("first", "bailey step hold -- sleep 1000")
	d.reaches(first, "hold")
	job, _, err := c.API.Jobs().Info(c.Jobs()[0].ID, nil)
	if err != nil {
		t.Fatal(err)
	}
	again := exec.Command(rig.Binary(t), "worker")
	for name, value := range job.TaskGroups[0].Tasks[0].Env {
		again.Env = append(again.Env, name+"="+value)
	}
	again.Env = append(again.Env, "BAILEY_NODE_DIR="+t.TempDir())
	rig.Run(t, again).Refused("it has been used")
	rig.Run(t, exec.Command(rig.Binary(t), "worker")).Refused("do not start it by hand")

	// The objects of the first step are then nowhere on the node.
	second := d.start("second", `bailey step one -- sh -c 'echo 1 >one'; bailey step two -- sh -c 'git prune; echo 2 >two'; bailey wait wake; cat one two cached`)
	d.waitsBecause(second, "waits for room", `dimension "memory" exhausted on 1 nodes`)
	if !d.counts("bailey_jobs_waiting 1", "bailey_jobs_placed 1", "bailey_jobs_room 1") {
		t.Error("the metrics do not show one job that waits, and one that is placed")
	}
	d.Admin.Run("run", "cancel", "demo", first).OK()
	d.await(second, "sleeps", func(r api.Run) bool { return r.State == "sleeping" })
	d.awaitNoJobs()
	d.Admin.Run("run", "send", "demo", second, "wake").OK()
	if d.succeeds(second); d.log(second) != "1\n2\n"+private {
		t.Errorf("with a warm set-up, the run printed %q", d.log(second))
	}
	if len(holding(private)) == 0 || len(holding("another repository's text")) > 0 {
		t.Fatalf("the node has %v of its repository, and %v of another", holding(private), holding("another repository's text"))
	}

	d.awaitNoJobs()
	setEligible(t, c, nodeID(t, c, node.Name), false)
	purge := d.Admin.SSH("repo", "purge", "demo", "--secret", "-", "--yes")
	purge.Stdin = strings.NewReader(private)
	rig.Run(t, purge).OK()
	const outdated = "node ash: it has yet to erase"
	d.doctorFinds(outdated)
	setEligible(t, c, nodeID(t, c, node.Name), true)
	cached := func() []string {
		folders, _ := filepath.Glob(node.Caches + "/*/*/*/*")
		return folders
	}
	rig.Eventually(t, "the purge reaches the node", func() bool { return len(cached()) == 0 })
	d.succeeds(d.start("third", "! grep -r "+private[:13]+" notes cached"))
	if left, report := holding(private), d.doctor().OK(); len(left) > 0 || strings.Contains(report, outdated) {
		t.Errorf("the node still has %v, and doctor says:\n%s", left, report)
	}

	d.restart(nil, "--node-cache", "1KiB")
	d.succeeds(d.start("third", "true"))
	rig.Eventually(t, "the node's caches are within their limit", func() bool { return len(cached()) == 0 })
}
