package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

const ledger = "refs/bailey/ledger"

// rechain makes the ledger these commits, oldest first, changing only their parents.
func rechain(t *testing.T, c *rig.Clone, commits ...string) {
	t.Helper()
	var tip string
	for _, commit := range commits {
		if tree, rest, _ := strings.Cut(commit, "\nparent "); rest != "" {
			commit = tree + "\nparent " + tip + rest[len(tip):]
		}
		cmd := c.Actor.Command(c.Dir, "git", "hash-object", "-w", "-t", "commit", "--stdin")
		cmd.Stdin = strings.NewReader(commit)
		tip = rig.Run(t, cmd).OK()
	}
	c.Git("update-ref", ledger, tip).OK()
}

func TestVerifyNamesTampering(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	ledgerOf := func(repo string) (mirror *rig.Clone, entries []string) {
		c := f.Seed(repo, rig.Files{"README.md": repo})
		c.Git("push", "origin", "HEAD:refs/heads/work", "HEAD:refs/tags/v1").OK()
		c.Commit("Second", nil)
		c.Git("push", "origin", "main").OK()
		mirror = f.Admin.Clone(repo, "--mirror")
		mirror.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
		for id := range strings.FieldsSeq(mirror.Git("rev-list", "--reverse", ledger).OK()) {
			entries = append(entries, mirror.Git("cat-file", "commit", id).Stdout)
		}
		return mirror, entries
	}
	mirror, e := ledgerOf("demo")
	_, foreign := ledgerOf("other")
	mirror.Write(rig.Files{"forge.pub": f.Admin.Run("forge", "key").OK()})
	key := filepath.Join(mirror.Dir, "forge.pub")
	verify := func(t *testing.T, dir, key string) rig.Result {
		return rig.Run(t, f.Admin.Command(dir, rig.Binary(t), "verify", ".", "--forge-key", key))
	}
	chain := func(commits ...string) func(*testing.T, *rig.Clone) {
		return func(t *testing.T, c *rig.Clone) { rechain(t, c, commits...) }
	}
	git := func(args ...string) func(*testing.T, *rig.Clone) {
		return func(_ *testing.T, c *rig.Clone) { c.Git(args...).OK() }
	}
	headers, _, _ := strings.Cut(e[3], "\ngpgsig ")
	_, message, _ := strings.Cut(e[3], "\n\n")

	for _, tampering := range []struct {
		name  string
		do    func(*testing.T, *rig.Clone)
		named string
	}{
		{"edited entry", chain(e[0], e[1], strings.Replace(e[2], `"name":"admin"`, `"name":"other"`, 1), e[3]), "entry 3 (commit"},
		{"edited last entry", chain(e[0], e[1], e[2], strings.Replace(e[3], "by admin", "by other", 1)), "has a bad signature"},
		{"unsigned entry", chain(e[0], e[1], e[2], headers+"\n\n"+message), "it has no signature"},
		{"missing entry", chain(e[0], e[1], e[3]), "entry 3 is missing or out of order"},
		{"reordered entries", chain(e[0], e[2], e[1], e[3]), "entry 2 is missing or out of order"},
		{"replayed entry", chain(e[0], e[1], e[2], e[3], e[2]), "entry 5 is missing or out of order"},
		{"foreign entry", chain(e[0], e[1], foreign[2], e[3]), "is from another repository"},
		{"foreign ledger", chain(foreign...), "differs from the ledger"},
		{"ledger cut short", chain(e[0], e[1], e[2]), "refs/heads/main differs from the ledger"},
		{"no ledger", git("update-ref", "-d", ledger), "the clone has no ledger"},
		{"moved branch", git("update-ref", "refs/heads/main", "main~"), "refs/heads/main differs from the ledger"},
		{"added branch", git("branch", "extra", "main"), "refs/heads/extra differs from the ledger"},
		{"deleted branch", git("branch", "-D", "work"), "refs/heads/work differs from the ledger"},
		{"moved tag", git("tag", "--force", "v1", "main"), "refs/tags/v1 differs from the ledger"},
		{"deleted tag", git("tag", "--delete", "v1"), "refs/tags/v1 differs from the ledger"},
		{"replaced branch", func(t *testing.T, c *rig.Clone) {
			git("replace", "main~", "main")(t, c)
			git("update-ref", "refs/heads/main", "refs/tags/v1")(t, c)
		}, "refs/heads/main differs from the ledger"},
	} {
		t.Run(tampering.name, func(t *testing.T) {
			c := &rig.Clone{Dir: t.TempDir(), Actor: f.Admin}
			if err := os.CopyFS(c.Dir, os.DirFS(mirror.Dir)); err != nil {
				t.Fatal(err)
			}
			tampering.do(t, c)
			verify(t, c.Dir, key).Refused(tampering.named, "hint:")
		})
	}

	verify(t, mirror.Dir, f.Admin.Key+".pub").Refused("entry 1", "not by the forge key")
	verify(t, t.TempDir(), key).Refused("is not a git repository")
	rechain(t, mirror, e...)
	verify(t, mirror.Dir, key).OK()

	work := f.Admin.Clone("demo")
	work.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
	work.Git("switch", "--create", "mine").OK()
	work.Commit("Not pushed yet", nil)
	verify(t, work.Dir, key).OK()
	work.Git("update-ref", "refs/remotes/origin/work", "HEAD").OK()
	verify(t, work.Dir, key).Refused("refs/remotes/origin/work differs from the ledger")
}
