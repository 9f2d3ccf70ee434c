package environments

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestTenPlacesShareOneCopyUntilItExpires(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	image := versioned("1")
	image.Env = []string{"FROM=image", "BOTH=image"}
	_, own := r.Push("dev:own", image)
	_, other := r.Push("dev:other", registry.Image{Architecture: "s390x"})
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf("", "{image: %q, env: {BOTH: policy, GIT_DIR: /nowhere}}", r.PushIndex("dev:1", other, own)))
	var ids []string
	for i := range 10 {
		ids = append(ids, p.start(fmt.Sprint("place-", i), `test ! -e /usr; (echo >/version) 2>/dev/null && exit 1
			bailey step write -- sh -c 'echo $FROM $BOTH >made'; read made <made; echo $made; bailey whoami; `+printVersion))
	}
	for _, id := range ids {
		if run := p.await(id, "succeeded", "image policy\n", "admin", "version 1"); run.Commit == "" {
			t.Errorf("the run %s has made no commit", id)
		}
	}
	before := r.Blobs()
	if p.run("true", "succeeded"); p.copies() != 1 || r.Blobs() != before {
		t.Errorf("%d copies on disk, and a warm run fetched %d blobs", p.copies(), r.Blobs()-before)
	}

	p.Stop()
	roots, _ := filepath.Glob(p.Caches() + "/*/roots/*")
	if err := os.Chtimes(roots[0], time.Time{}, time.Now().AddDate(0, -2, 0)); err != nil {
		t.Fatal(err)
	}
	p.Start()
	newProject(t, p.Forge, "other", "").run("true", "succeeded") // since a node tidies only after a job
	rig.Eventually(t, "the image expires", func() bool { return p.copies() == 0 })
	p.run(printVersion, "succeeded", "pulling the image", "version 1")
}

func TestATagThatMovesRenewsResultsAndTheSetUpButNotASleepingRun(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	name, first := r.Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf(printVersion+"; read s <~/seen; echo set up with $s; test $v != 2", "{image: %q}", name))
	p.push(rig.Files{".agents/setup": "read v </version; echo $v >~/seen\n"})
	p.propose("change")
	passed := p.check("change", "passed", "version 1", "set up with 1")
	if again := p.check("change", "passed"); !again.Time.Equal(passed.Time) || again.Images[0].Digest != first.Digest.String() {
		t.Errorf("the result %+v became %+v", passed, again)
	}
	sleeper := p.start("sleeper", "bailey wait go; "+printVersion)
	p.await(sleeper, "sleeping")

	r.Push("dev:1", versioned("2"))
	p.Admin.Run("place", "promote", "demo", "change").Refused("the check test failed")
	p.check("change", "failed", "version 2", "set up with 2")

	// A forge that has just started has no proof of its access, so the run sleeps on until the registry is back.
	p.Stop()
	r.Intercept(registry.Down)
	p.Start()
	p.Admin.Run("run", "send", "demo", sleeper, "go").OK()
	rig.Eventually(t, "the run meets the outage", func() bool {
		return strings.Contains(p.Admin.Run("run", "logs", "demo", sleeper).OK(), "is unavailable")
	})
	r.Intercept(nil)
	if run := p.await(sleeper, "succeeded", "version 1"); run.Images[0].Digest != first.Digest.String() {
		t.Errorf("the run has recorded %+v", run.Images)
	}
}

func TestARegistrysOutageFailsNoCheck(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	name, manifest := r.Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf(printVersion, "{image: %q}", name))
	r.Intercept(registry.Down)
	p.propose("change")
	waitsForTheRegistry := func() {
		p.Admin.Run("place", "check", "demo", "change")
		rig.Eventually(t, "the check is between two tries", func() bool {
			check := p.shown("change")
			if check.State == "failed" {
				t.Fatalf("the check has failed: %s", check.Reason)
			}
			return check.State == "pending" && strings.Contains(check.Reason, "is unavailable")
		})
	}
	waitsForTheRegistry()
	p.Admin.Run("place", "promote", "demo", "change").Refused("is unavailable")

	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		layer := versioned("1").Layers[0]
		if !strings.HasSuffix(request.URL.Path, registry.Digest(layer)) {
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(layer)))
		_, _ = w.Write(layer[:600]) // and the connection breaks
		return true
	})
	waitsForTheRegistry()
	if events := p.Admin.Run("events", "demo", "--kind", "check-failed", "--json").OK(); strings.Contains(events, "check-failed") {
		t.Errorf("the outage made events: %s", events)
	}
	r.Intercept(nil)
	rig.Eventually(t, "the check is tried again by itself", func() bool { return p.shown("change").State == "passed" })
	p.Admin.Run("place", "promote", "demo", "change").OK()

	// An image that is named by its digest, and has been used, needs no registry.
	p.clone.Git("pull", "origin", "main").OK()
	p.push(rig.Files{".bailey/policy.yaml": policyOf("", "{image: %q}", r.Host+"/dev@"+manifest.Digest.String())})
	r.Intercept(registry.Down)
	p.run(printVersion, "succeeded", "version 1")
}

func TestBadImagesAreRefused(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	var bomb bytes.Buffer
	compressor := gzip.NewWriter(&bomb)
	_, _ = compressor.Write(registry.Files{"zeros": strings.Repeat("\x00", 11<<20)}.Layer())
	compressor.Close()
	push := func(name string, image registry.Image) string {
		full, _ := r.Push(name+":1", image)
		return full
	}
	_, foreign := r.Push("index:other", registry.Image{Architecture: "s390x"})
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		altered := request.URL.Path == "/v2/altered/blobs/"+registry.Digest(versioned("1").Layers[0])
		if altered {
			_, _ = w.Write(versioned("2").Layers[0])
		}
		status := map[string]int{"/v2/holed/blobs/" + registry.Digest(versioned("1").Layers[0]): http.StatusNotFound, "/v2/closed/manifests/1": http.StatusForbidden}[request.URL.Path]
		if status != 0 {
			w.WriteHeader(status)
		}
		return altered || status != 0
	})
	p := newProject(t, rig.Start(t, loopback, "--run-disk", "10MiB"), "demo", "")
	p.propose("change")
	for _, c := range [][2]string{
		{r.Host + "/missing:1", "not found"},
		{push("foreign", registry.Image{Architecture: "s390x"}), `built for "linux/s390x"`},
		{r.PushIndex("index:1", foreign), `built for "linux/s390x"`},
		{push("cut", registry.Image{Layers: [][]byte{bomb.Bytes()[:20]}}), "is corrupt"},
		{push("altered", versioned("1")), "do not match its digest"},
		{push("holed", versioned("1")), "lacks a part of it"},
		{r.Host + "/closed:1", "--for images"},
		{push("bomb", registry.Image{Layers: [][]byte{bomb.Bytes()}}), "expands past the limit of 10 MiB"},
		{push("outside", registry.Image{Layers: [][]byte{registry.Files{"../file": "x"}.Layer()}}), "leads outside the image"},
	} {
		p.push(rig.Files{".bailey/policy.yaml": policyOf("true", "{image: %q}", c[0])})
		p.run("true", "failed", "cannot use the image "+c[0], c[1])
		p.check("change", "failed", "could not be run", c[1])
		if shown := p.Admin.Run("place", "show", "demo", "change").OK(); strings.Contains(shown, `\n`) || strings.Contains(shown, "{repo}") || !strings.Contains(shown, "\nhint: ") {
			t.Errorf("the Place shows:\n%s", shown)
		}
	}
	if p.Stop(); p.copies() != 0 {
		t.Errorf("%d of the images are on disk", p.copies())
	}

	p.Flags = nil
	p.Start()
	p.run("true", "failed", "not a public address", loopback)
}

func TestAFailedCheckRunsAgainOnceItsImageIsMended(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf(printVersion+"; test $v = 2", "{image: %q}", r.Host+"/dev:1"))
	p.propose("change")
	shows := func(phrase string) {
		rig.Eventually(t, "the check shows "+phrase, func() bool {
			check := p.shown("change")
			return strings.Contains(check.State+": "+check.Output+check.Reason, phrase)
		})
	}
	shows("not found")
	r.Push("dev:1", versioned("1"))
	shows("version 1\nexit status 1")
	r.Push("dev:1", versioned("2"))
	shows("passed")
}

func TestAnImageOutlastsARestartOfTheHost(t *testing.T) {
	t.Parallel()
	r := registry.Start(t)
	name, _ := r.Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf("", "{image: %q}", name))
	p.run(printVersion, "succeeded", "pulling the image")
	seals, _ := filepath.Glob(p.Caches() + "/*/*/*/site.json")
	p.Stop()
	rig.Run(t, exec.Command("sed", append([]string{"-i", `s/"boot":"/&earlier/`}, seals...)...)).OK()
	p.Start()
	run := p.run(printVersion, "succeeded", "version 1")
	if log := p.Admin.Run("run", "logs", "demo", run.ID).OK(); strings.Contains(log, "pulling") {
		t.Errorf("it is pulled again:\n%s", log)
	}
}

func TestBaileyAndAServiceWorkInAnImageWithMusl(t *testing.T) {
	t.Parallel()
	root := registry.Musl(t, false)
	root["www/index.html"] = "served\n"
	name, _ := registry.Start(t).Push("musl:1", registry.Image{Layers: [][]byte{root.Layer()}})
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf("", `
  image: %[1]q
  services: [{name: web, image: %[1]q, run: httpd -f -h /www, ready: nc 127.0.0.1 80 </dev/null}]`, name))
	run := p.run(`/lib/ld-musl-* 2>&1 | head -1; bailey step fetch -- wget -q -Y off -O page http://localhost; bailey sleep 10ms; cat page; bailey whoami`,
		"succeeded", "musl libc", "served", "admin")
	p.holds(p.Admin.Run("run", "shell", "demo", run.ID, "--", "cat", "page").OK(), "served")
}

func TestACheckIsToldThatItCannotCallTheForge(t *testing.T) {
	t.Parallel()
	name, _ := registry.Start(t).Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", "")
	p.propose("change")
	for _, environment := range []string{"{}", `{image: "` + name + `"}`} {
		p.push(rig.Files{".bailey/policy.yaml": policyOf("bailey place list demo", "%s", environment)})
		p.check("change", "failed", "takes no commands from a check")
	}
}

func TestAnArtifactStaysOutOfTheChangeInAnImageWithoutGit(t *testing.T) {
	t.Parallel()
	name, _ := registry.Start(t).Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf("", "{image: %q}", name))
	p.push(rig.Files{"docs/notes": "old\n"})
	p.run("echo new >docs/notes; cd docs; bailey step shoot -- sh -c 'echo picture >shot.png'; bailey artifact add shot.png; bailey artifact add notes", "succeeded")
	if diff := p.Admin.Run("place", "diff", "demo", "work").OK(); strings.Contains(diff, "shot.png") || !strings.Contains(diff, "+new") {
		t.Errorf("the change is:\n%s", diff)
	}
	p.holds(p.Admin.Run("artifact", "list", "demo").OK(), "shot.png", "notes")
}

func TestAPathInThePolicyKeepsWhatTheImageLacks(t *testing.T) {
	t.Parallel()
	name, _ := registry.Start(t).Push("dev:1", versioned("1"))
	p := newProject(t, rig.Start(t, loopback), "demo", policyOf("", "{image: %q, env: {PATH: /home/sandbox/.venv/bin}}", name))
	p.run("bailey step show -- sh -c 'echo $PATH'", "succeeded", ":/home/sandbox/.venv/bin:")
}
