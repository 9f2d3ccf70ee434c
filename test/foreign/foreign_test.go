// Package foreign tests importing from other git hosts, and mirroring to them.
package foreign

import (
	"crypto/rand"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const password = "correct-horse-battery"

func TestImport(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	url, dir := host.Create("source", "develop")
	f.Admin.Run("repo", "import", "demo", url, "--token", password).Refused("no branches")
	c := f.Seed("scratch", rig.Files{"a": "a"})
	head := c.Commit("Keep a test key", rig.Files{"key": rig.Secret()})
	c.Git("tag", "-m", "First", "v1").OK()
	c.Git("push", dir, "HEAD:refs/heads/develop", "HEAD~:refs/heads/main", "v1", "HEAD:refs/pull/1/head").OK()

	f.Admin.Run("repo", "import", "demo", url).Refused("credentials", "--token")
	f.Admin.Run("repo", "import", "demo", host.URL+"/nowhere.git", "--token", password).Refused("no such repository")
	f.Admin.Run("repo", "import", "scratch", url, "--token", password).Refused("is taken")
	f.Human("dev").Run("repo", "import", "demo", url, "--token", password).Refused("loopback", "only an admin")
	for _, local := range []string{dir, "file://" + dir, "ext::git %s " + dir, "git://127.0.0.1/source"} {
		f.Admin.Run("repo", "import", "demo", local).Refused("local paths and other transports")
	}
	host.Cut.Store(true)
	f.Admin.Run("repo", "import", "demo", url, "--token", password).Refused("cut")
	host.Cut.Store(false)
	f.Admin.Run("repo", "show", "demo").Refused("no repository")

	if said := f.Admin.Run("repo", "import", "demo", strings.Replace(url, "//", "//dev:"+password+"@", 1)).OK(); !strings.Contains(said, "objects") {
		t.Errorf("no progress in %q", said)
	}
	if repo := rig.JSON[api.Repo](f.Admin, "repo", "show", "demo"); repo.Trunk != "develop" || repo.Head != head {
		t.Errorf("imported as %+v", repo)
	}
	if got := f.Admin.Clone("demo", "--mirror").Git("for-each-ref", "--format=%(refname:short)").OK(); got != "develop\nmain\nv1" {
		t.Errorf("the refs are %q", got)
	}
	f.Check("demo")
}

func TestTheQuotaEndsAnImportAsItArrives(t *testing.T) {
	t.Parallel()
	// A pack that went on arriving would meet the other limit.
	f, host := rig.Start(t, "--repo-quota", "1MiB", "--max-push-size", "2MiB"), githost.Start(t, password)
	url, dir := host.Create("source", "main")
	c, noise := f.Seed("scratch", rig.Files{"a": "a"}), make([]byte, 3<<20)
	rand.Read(noise)
	c.Commit("Add much", rig.Files{"noise": string(noise)})
	c.Git("push", dir, "HEAD:refs/heads/main").OK()
	f.Admin.Run("repo", "import", "demo", url, "--token", password).Refused("disk quota of 1.0 MiB")
	f.Admin.Run("repo", "show", "demo").Refused("no repository")
}

func TestMirror(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	url, dir := host.Create("public", "main")
	agent := f.Admin.Agent("agent")
	c := f.Seed("demo", rig.Files{"a": "a"}, agent)
	c.Git("push", "origin", "HEAD:refs/tags/v1").OK()
	unreviewed := c.Commit("Work", rig.Files{"b": "b"})
	c.Git("push", "origin", "HEAD:work", "HEAD:refs/tags/preview").OK()

	agent.Run("repo", "mirror", "demo", url, "--token", password).Refused("only a human maintainer")
	f.Admin.Run("repo", "mirror", "demo", url, "--token", "wrong").Refused("credentials")
	if m := rig.JSON[api.Mirror](f.Admin, "repo", "mirror", "demo", url, "--token", password); !slices.Equal(m.Withheld, []string{"preview"}) {
		t.Errorf("the mirror is %+v", m)
	}
	if names := slices.Sorted(maps.Keys(host.Refs(dir))); !slices.Equal(names, []string{"main", "v1"}) {
		t.Errorf("the mirror has %q", names)
	}
	rig.Run(t, exec.Command("git", "-C", dir, "cat-file", "-e", unreviewed)).Refused()

	// A change made while the host is down leaves later, also after a crash.
	fault := func() string { return rig.JSON[[]api.Mirror](f.Admin, "repo", "mirrors", "demo")[0].Fault }
	host.Down.Store(true)
	landed := rig.JSON[api.Place](f.Admin, "place", "promote", "demo", "work").Commit
	rig.Eventually(t, "the fault shows", func() bool { return strings.Contains(fault(), "503") })
	f.Kill()
	f.Start()
	host.Down.Store(false)
	rig.Eventually(t, "the mirror catches up", func() bool { return host.Refs(dir)["main"] == landed && host.Refs(dir)["preview"] == unreviewed })

	// What only the mirror has is overwritten only on request.
	c.Git("pull", "origin", "main").OK()
	outside := c.Commit("Made elsewhere", nil)
	c.Git("push", dir, "HEAD:main").OK()
	c.Git("push", "origin", "HEAD~:refs/tags/v2").OK()
	rig.Eventually(t, "the difference shows", func() bool { return strings.Contains(fault(), "--force") })
	if host.Refs(dir)["main"] != outside {
		t.Error("the mirror's own commit was overwritten")
	}
	f.Admin.Run("repo", "mirror", "demo", url, "--token", password, "--force").OK()
	if refs := host.Refs(dir); refs["main"] != landed || refs["v2"] != landed {
		t.Errorf("the mirror has %v", refs)
	}

	if found := rig.Run(t, exec.Command("grep", "-rlF", password, f.Dir)); found.Stdout != "" {
		t.Errorf("the password is readable in %s", found.Stdout)
	}
	if left := rig.JSON[[]api.Mirror](f.Admin, "repo", "unmirror", "demo", url); len(left) != 0 {
		t.Errorf("still mirrored to %+v", left)
	}
	if log := rig.JSON[[]api.AuditEvent](f.Admin, "audit", "list"); log[0].Action != "repo unmirror" || log[1].Action != "repo mirror" || log[1].Detail != url {
		t.Errorf("the audit log is %+v", log)
	}
}

func TestOverSSH(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), rig.Start(t)
	head := host.Seed("source", rig.Files{"a": "a"}).Git("rev-parse", "HEAD").OK()
	host.Admin.Run("repo", "create", "copy").OK()

	signIn(f, host, "repo", "import", "demo", host.URL("source"))
	signIn(f, host, "repo", "mirror", "demo", host.URL("copy"))
	if copied := rig.JSON[api.Repo](host.Admin, "repo", "show", "copy"); copied.Head != head {
		t.Errorf("the copy is at %q, not %s", copied.Head, head)
	}
}

// signIn runs a command that reaches host over SSH. Each refusal gives what the next try needs.
func signIn(f, host *rig.Forge, words ...string) {
	f.Admin.Run(append(words, "--host-key", "SHA256:other")...).Refused("not the one that was given")
	words = append(words, "--host-key", regexp.MustCompile(`SHA256:\S+\n`).FindString(f.Admin.Run(words...).Stderr))
	host.Admin.Run("key", "add", "admin", "--key", regexp.MustCompile(`ssh-ed25519 AAAA\S+`).FindString(f.Admin.Run(words...).Stderr)).OK()
	f.Admin.Run(words...).OK()
}
