package environments

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// value looks like no credential.
const value = "tangerine-marmalade"

func TestAValueIsMaskedAndRefusedEverywhere(t *testing.T) {
	t.Parallel()
	p := newProject(t, rig.Start(t), "demo", "secrets: {allow_paths: [fixture]}\n")
	writer := p.Human("writer")
	p.Admin.Run("repo", "grant", "demo", "writer", "writer").OK()
	writer.Run("secret", "set", "demo", "JAM", "--value", value, "--for", "runs").Refused("maintainer")
	p.holds(p.setSecret("JAM", value, "--for", "runs"), "Every writer of the repository, and each of their agents, could read it")
	p.Stop()
	p.Start()
	p.Admin.Run("repo", "edit", "demo", "--name", "renamed").OK()

	p.run(`echo "jam is $JAM"; printf %s "$JAM" | base64
		bailey step print -- echo "$JAM"
		for refused in "step file -- sh -c env>fixture" "step $JAM -- true" "ask $JAM" "place comment demo work $JAM" "memory add demo $JAM"; do
			if bailey $refused; then exit 1; fi
		done
		echo $JAM >/tmp/fixture; if bailey artifact add /tmp/fixture; then exit 1; fi
		echo $JAM >last`, "failed", "jam is [secret]", "the value of a secret of this repository", "the name or the question holds a secret", "refused the artifact",
		"The comment holds", "The episode holds")
	for _, files := range []rig.Files{{"fixture": value}, {value: "named"}} {
		p.clone.Commit("Leak", files)
		p.clone.Git("push", "origin", "HEAD:leak").Refused("a secret of this repository")
		p.clone.Git("reset", "--hard", "HEAD~").OK()
	}
	p.Admin.Run("place", "comment", "demo", "work", "It is "+value).Refused("a secret of this repository")
	p.Admin.Run("place", "discard", "demo", "work").OK() // and its workspace with it
	rig.Eventually(t, "the value is nowhere", func() bool { return len(p.Holding(value)) == 0 })
	p.holds(p.Admin.Run("secret", "list", "demo").OK(), "JAM", "runs")

	// Another repository is not bound by it.
	other := newProject(t, p.Forge, "other", "{}\n")
	other.push(rig.Files{"recipe": value})
	other.run(`echo "[$JAM]"; cat recipe`, "succeeded", "[]", value)
}

func TestEachUseGetsOnlyItsOwnAndResultsFollowThem(t *testing.T) {
	t.Parallel()
	const report = `echo "$0 has ${S:+S}${C:+C}${R:+R}${P:+P}."`
	p := newProject(t, rig.Start(t), "demo", policyOf("sh report; test ${#C} = 14", "{}"))
	p.push(rig.Files{"report": report, ".agents/setup": report + "; if test ${#S} = 20; then echo $S >~/.netrc; fi\n"})
	for name, use := range map[string]string{"S": "setup", "C": "checks", "R": "runs", "P": "protected"} {
		p.setSecret(name, "quince-jelly-"+name, "--for", use)
	}
	run := p.run("sh report", "succeeded", "setup has S.", "report has R.")
	p.holds(p.Admin.Run("run", "shell", "demo", run.ID, "--", "sh", "report").OK(), "report has .") // a copy, which like a preview has no use of its own
	p.propose("change")
	p.check("change", "passed", "report has C.")

	p.setSecret("C", "a-longer-quince-jelly", "--for", "checks")
	rig.Eventually(t, "the check runs again by itself", func() bool { return p.shown("change").State == "failed" })
	p.Admin.Run("place", "promote", "demo", "change").Refused("main itself is broken") // so it stays queued
	p.setSecret("C", "quince-jelly-C", "--for", "checks")
	rig.Eventually(t, "it lands", func() bool {
		return rig.JSON[api.Place](p.Admin, "place", "show", "demo", "change").State == "promoted"
	})

	p.setSecret("S", "twenty-bytes-of-jam!", "--for", "setup")
	p.run("true", "failed", "cannot be cached", ".netrc holds the value of a secret")
	p.isNowhere("twenty-bytes-of-jam!")
}

func TestAProtectedRunTakesNothingFromOutside(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	writer := f.Human("writer")
	agent := writer.Agent("agent-1")
	clone := f.Seed("demo", rig.Files{".bailey/triggers.yaml": `triggers:
  - name: release
    on: push
    tags: ["v*"]
    branches: ["**"]
    as: agent-1
    run: |
      echo "the key has ${#KEY} bytes, at $(cat work)"; echo "$KEY" >~/key
      bailey step build -- true
      case $BAILEY_TAG in v-sleeps) bailey sleep 1h;; v-waits) bailey wait go;; esac
`}, writer, agent)
	p := &project{f, t, "demo", clone}
	writer.Run("trigger", "enable", "demo", "release").OK()
	p.setSecret("KEY", value, "--for", "protected")
	seen := 0
	fire := func(ref string) string {
		clone.Commit("Work", rig.Files{"work": ref})
		clone.Git("push", "origin", "HEAD:"+ref).OK()
		var all []api.Run
		rig.Eventually(t, "the trigger fires", func() bool {
			all = rig.JSON[[]api.Run](f.Admin, "run", "list", "demo")
			return len(all) > seen
		})
		seen = len(all)
		return all[0].ID
	}
	p.await(fire("refs/heads/main"), "succeeded", "the key has 19 bytes")
	p.await(fire("refs/heads/a-place"), "succeeded", "the key has 0 bytes")
	p.await(fire("refs/tags/v-waits"), "failed", "the key has 19 bytes", "takes no event after its first")

	id := fire("refs/tags/v-sleeps")
	run := p.await(id, "sleeping")
	p.isNowhere(value)
	f.Admin.Run("run", "send", "demo", id, "go").Refused("is protected")
	f.Admin.Run("run", "fork", "demo", id, "copy", "--after", "build").Refused("is protected")
	f.Admin.Run("run", "shell", "demo", id, "--", "true").Refused("is protected")
	writer.Run("run", "cancel", "demo", id).OK()
	writer.Run("run", "retry", "demo", id).Refused("only a maintainer")
	if out := writer.Run("run", "start", "demo", run.Place, "--as", "agent-1", "--wait", "--", "sh", "-c", `echo "[$KEY]"; ls ~`).OK(); strings.Contains(out, "key") || !strings.Contains(out, "[]") {
		t.Errorf("the next run in its Place printed %s", out)
	}

	// What is pushed to its Place is not what it executes.
	clone.Commit("Tamper", rig.Files{"work": "tampered"})
	clone.Git("push", "origin", "HEAD:"+run.Place).OK()
	f.Admin.Run("run", "retry", "demo", id).OK()
	p.await(id, "sleeping", "the key has 19 bytes, at refs/tags/v-sleeps")
}

func TestAScheduleIsProtectedAndAWakingTriggerIsNot(t *testing.T) {
	t.Parallel()
	p := newProject(t, rig.Start(t), "demo", "{}\n")
	p.push(rig.Files{".bailey/triggers.yaml": `triggers:
  - {name: nightly, on: schedule, cron: "@every 1s", as: admin, run: 'echo the key has ${#KEY} bytes'}
  - {name: waking, on: schedule, cron: "@every 1s", as: admin, wake: tick, run: 'echo the key has ${#KEY} bytes'}
`})
	p.setSecret("KEY", value, "--for", "protected")
	for i, want := range []string{"has 19 bytes", "has 0 bytes"} {
		p.Admin.Run("trigger", "enable", "demo", []string{"nightly", "waking"}[i]).OK()
		var fired api.Trigger
		rig.Eventually(t, "the trigger fires", func() bool {
			fired = rig.JSON[[]api.Trigger](p.Admin, "trigger", "list", "demo")[i]
			return fired.LastRun != ""
		})
		p.await(fired.LastRun, "succeeded", want)
	}
}
