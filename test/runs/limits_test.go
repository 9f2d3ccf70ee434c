package runs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// forges runs a test on each user's forge, with the repository demo.
func forges(t *testing.T, test func(*testing.T, *rig.Forge), flags ...string) {
	rig.AsEachUser(t, func(t *testing.T, f *rig.Forge) {
		f.Seed("demo", rig.Files{"README.md": "demo\n"})
		test(t, f)
	}, flags...)
}

func TestARunIsToldWhichLimitItHit(t *testing.T) {
	forges(t, func(t *testing.T, f *rig.Forge) {
		for _, c := range []struct{ limit, script, timeout string }{
			{"time", "sleep 60", "1s"},
			{"memory", `x=$(head -c 300000000 /dev/zero | tr '\0' x); sleep 60`, "1m"},
			{"processes", "for n in $(seq 80); do sleep 60 & done; wait", "1m"},
			{"disk", "for n in 1 2 3; do head -c 2000000 /dev/urandom > big$n; done; sleep 60", "1m"},
			{"output", "yes", "1m"},
			{"output", "bailey step loud -- yes > /dev/null", "1m"},
		} {
			run := await(t, f, start(f.Admin, "limits", "bailey step first -- touch first; "+c.script, "--timeout", c.timeout), "failed")
			if run.Limit != c.limit || !strings.Contains(run.Reason, c.limit) || (len(run.Steps) != 1 && c.limit != "time") {
				t.Errorf("%s: limit %q, %d steps: %s", c.script, run.Limit, len(run.Steps), run.Reason)
			}
		}
		// Holes take no disk, and the forge would still have to read them.
		if run := await(t, f, start(f.Admin, "limits", "truncate -s 3M big1 big2"), "failed"); !strings.Contains(run.Reason, "disk limit") {
			t.Errorf("files with holes: %s", run.Reason)
		}
		// Neither a full workspace nor one that was locked holds up the next run.
		await(t, f, start(f.Admin, "limits", "mkdir -p a/b; touch a/b/c; chmod 0 a/b a; exit 1"), "failed")
		await(t, f, start(f.Admin, "limits", "test ! -e big1; test ! -e a; bailey step s -- git commit --allow-empty -m Empty; bailey sleep 1ms"), "succeeded")
	}, "--run-memory=64MiB", "--run-processes=64", "--run-disk=4MiB", "--run-output=100kB")
}

func TestNeitherAHookNorATrapInGitHoldsARunForLong(t *testing.T) {
	f := rig.Start(t)
	f.Seed("demo", rig.Files{".agents/resume": "sleep 600"})
	slow := start(f.Admin, "slow", "bailey sleep 1ms")
	trap := start(f.Admin, "trap", "git commit -q --allow-empty -m Empty; rm .git/objects/info/alternates; mkfifo .git/objects/info/alternates; echo set")
	awaitOutput(t, f, trap, "set")
	cancelled := make(chan rig.Result, 1)
	go func() { cancelled <- f.Admin.Run("run", "cancel", "demo", trap) }()
	t.Parallel() // only now, so that the ten seconds of both pass while other tests work
	if answer := (<-cancelled).OK(); !strings.HasSuffix(answer, "is cancelled.") {
		t.Error(answer)
	}
	if reason := await(t, f, slow, "failed").Reason; !strings.Contains(reason, ".agents/resume hit its time limit of 10s") {
		t.Errorf("the run failed because %s", reason)
	}
}

func TestARunSeesNoOtherWorkspace(t *testing.T) {
	forges(t, func(t *testing.T, f *rig.Forge) {
		other := await(t, f, start(f.Admin, "other", "echo private | tee other.txt ~/other.txt"), "succeeded")
		await(t, f, start(f.Admin, "mine", fmt.Sprintf(
			"test ! -e %s/accounts.db; test ! -e ~/other.txt; test ! -e /objects/../config; git show %s; if touch /objects/x; then exit 1; fi; git log main",
			f.Data, other.Commit)), "succeeded")

		// A replay writes through no link that the command has left in its way.
		outside := f.Dir + "/outside"
		if err := os.Mkdir(outside, 0o777); err != nil {
			t.Fatal(err)
		}
		await(t, f, start(f.Admin, "links", "ln -s "+outside+" d; bailey step s -- sh -c 'rm d; mkdir d; touch d/f'; bailey sleep 1ms; test -f d/f"), "succeeded")
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Errorf("the forge wrote %v outside the workspace", left)
		}
	})
}

func TestTheNetworkOpensOnlyByPolicyAndFlag(t *testing.T) {
	t.Parallel()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "", http.StatusNotFound) }))
	defer mock.Close()
	host, f := mock.Listener.Addr().String(), rig.Start(t)
	clone := f.Seed("demo", rig.Files{"README.md": "demo\n"})
	expect := func(outcome string) {
		t.Helper()
		run := await(t, f, start(f.Admin, "net", "no_proxy= NO_PROXY= git ls-remote "+mock.URL+" || true"), "succeeded")
		if len(run.Network) != 1 || run.Network[0].Host != host || run.Network[0].Outcome != outcome {
			t.Errorf("the record lists %v, and not %s as %s", run.Network, host, outcome)
		}
	}
	expect("refused")
	clone.Commit("Allow the mock", rig.Files{".bailey/policy.yaml": "network:\n  allow: ['" + host + "']\n"})
	clone.Git("push", "origin", "HEAD:main").OK()
	expect("refused")
	f.Stop()
	f.Flags = []string{"--allow-private-network"}
	f.Start()
	expect("reached")
}

func TestRunsTakeTurnsAndEndWithTheirRights(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--max-runs=1", "--run-cpu=600000") // which is room for one on a cluster too
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{"README.md": "demo\n"}, agent)
	const forEver = "echo up; sleep 4242 & sleep 4242"
	first, second := start(f.Admin, "a", forEver), start(f.Admin, "b", forEver)
	samePlace, agents := start(f.Admin, "a", "true"), start(agent, "c", forEver)
	awaitOutput(t, f, first, "up")
	for _, id := range []string{second, samePlace, agents} {
		await(t, f, id, "queued")
	}
	if state := rig.JSON[api.Run](f.Admin, "run", "cancel", "demo", first).State; state != "cancelled" {
		t.Errorf("the run is %s", state)
	}
	awaitOutput(t, f, agents, "up") // ahead of the admin's, which asked first
	f.Admin.Run("run", "cancel", "demo", second).OK()
	f.Admin.Run("repo", "revoke", "demo", agent.Name).OK()
	await(t, f, agents, "failed")
	await(t, f, samePlace, "succeeded")
	await(t, f, start(f.Admin, "d", "sleep 4242 & bailey sleep 1h"), "sleeping")
	if processes := rig.Run(t, exec.Command("sh", "-c", "cat /proc/[0-9]*/cmdline")).Stdout; strings.Contains(processes, "sleep\x004242") {
		t.Error("a process has outlived its run")
	}

	awaitOutput(t, f, start(f.Admin, "e", forEver), "up")
	f.Admin.Run("repo", "delete", "demo", "--yes").OK()
	rig.Eventually(t, "the workspaces are gone", func() bool {
		left, _ := filepath.Glob(f.Caches() + "/*")
		return len(left) == 0
	})
}

func TestAGoModuleIsBuiltInStepsAndPromoted(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--mount", rig.Run(t, exec.Command("go", "env", "GOROOT")).OK())
	// It imports nothing, since a cold cache would have to build the standard library.
	clone := f.Seed("demo", rig.Files{
		".bailey/policy.yaml": "require_signed: true\n", "go.mod": "module example.com/demo\n\ngo 1.22\n", "sum.go": "package demo\nfunc Sum(a,b int)int{return a+b}\n",
	})
	run := await(t, f, start(f.Admin, "format", `bailey step format -- gofmt -w .; bailey step build -- go build ./...; bailey step test -- test -z "$(gofmt -l .)"`), "succeeded")
	f.Admin.Run("place", "promote", "demo", "format").OK()
	clone.Git("fetch", "origin").OK()
	if promoted := clone.Git("show", "origin/main:sum.go").OK(); !strings.Contains(promoted, "a + b") || len(run.Steps) != 3 {
		t.Errorf("after %d steps the trunk has:\n%s", len(run.Steps), promoted)
	}
	rig.Eventually(t, "the closed Place's workspace is gone", func() bool {
		left, _ := filepath.Glob(f.Data + "/runs/*/places/*")
		return len(left) == 0
	})
}

func TestARunWhoseLogHasNoRoomEndsWithoutIt(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--repo-quota=1MiB")
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	const loud = "head -c 4000000 /dev/urandom | od -An -tx8 | head -c 6000000; "
	for script, state := range map[string]string{"true": "succeeded", "bailey sleep 1h": "failed", "bailey task open demo Loud || true; exit 0": "failed"} {
		if run := await(t, f, start(f.Admin, "loud", loud+script), state); !strings.Contains(run.Reason, "its log was not kept") {
			t.Errorf("%s: the run ended because %q", script, run.Reason)
		}
	}
}
