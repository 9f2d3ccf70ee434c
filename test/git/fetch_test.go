package git

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	origin := f.Seed("demo", rig.Files{"a.txt": "first\n"})
	f.Admin.Run("repo", "create", "empty", "--trunk", "trunk").OK()
	origin.Git("tag", "--annotate", "--message", "One", "v1").OK()
	second := origin.Commit("Second", rig.Files{"a.txt": "second\n"})
	tip := origin.Commit("Third", rig.Files{"a.txt": "third\n"})
	origin.Git("push", "origin", "main", "v1", second+":refs/heads/topic").OK()
	visible := strings.Join([]string{
		tip + "\tHEAD", tip + "\trefs/heads/main", second + "\trefs/heads/topic",
		origin.Git("rev-parse", "v1").OK() + "\trefs/tags/v1", origin.Git("rev-parse", "v1^{}").OK() + "\trefs/tags/v1^{}",
	}, "\n")

	cases := map[string]func(t *testing.T, clone func(repo string, flags ...string) *rig.Clone){
		"whole": func(t *testing.T, clone func(string, ...string) *rig.Clone) {
			c := clone("demo.git")
			equal(t, "HEAD", c.Git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").OK(), tip+"\nrefs/heads/main")
			equal(t, "the advertised refs", c.Git("ls-remote").OK(), visible)
			equal(t, "a fetch with nothing to do", c.Git("fetch").Stderr, "")
			c.Git("fetch", "origin", strings.Repeat("1", 40)).Refused("not our ref")
		},
		"shallow": func(t *testing.T, clone func(string, ...string) *rig.Clone) {
			c := clone("demo", "--depth=1")
			equal(t, "commits", c.Git("rev-list", "--count", "HEAD").OK(), "1")
			c.Git("fetch", "--deepen=1").OK()
			equal(t, "commits after --deepen", c.Git("rev-list", "--count", "HEAD").OK(), "2")
			c.Git("fetch", "--unshallow").OK()
			equal(t, "the tag that came along", c.Git("describe").OK(), "v1-2-g"+tip[:7])
			equal(t, "commits since v1", clone("demo", "--shallow-exclude=v1").Git("rev-list", "--count", "HEAD").OK(), "2")
		},
		"partial": func(t *testing.T, clone func(string, ...string) *rig.Clone) {
			c := clone("demo", "--filter=blob:none")
			if missing := strings.Count(c.Git("rev-list", "--objects", "--missing=print", "HEAD").OK(), "?"); missing != 2 {
				t.Errorf("%d blobs were left out, want 2", missing)
			}
			equal(t, "a blob fetched on demand", c.Git("show", "v1:a.txt").OK(), "first")
		},
		"mirror": func(t *testing.T, clone func(string, ...string) *rig.Clone) {
			equal(t, "refs", clone("demo", "--mirror").Git("for-each-ref", "--format=%(refname)").OK(), "refs/heads/main\nrefs/heads/topic\nrefs/tags/v1")
		},
		"progress": func(t *testing.T, clone func(string, ...string) *rig.Clone) {
			c := clone("empty")
			if said := c.Git("fetch", "--progress", f.URL("demo"), "main"); said.Status != 0 || !strings.Contains(said.Stderr, "remote: Enumerating objects") {
				t.Errorf("no progress was shown:\n%s", said.Stderr)
			}
			c.Commit("Unrelated", nil)
			c.Git("fetch", f.URL("demo"), "v1").OK()
		},
	}
	for _, version := range []string{"0", "2"} {
		for name, run := range cases {
			t.Run("v"+version+"/"+name, func(t *testing.T) {
				run(t, func(repo string, flags ...string) *rig.Clone {
					return f.Admin.Clone(repo, append(flags, "--config", "protocol.version="+version)...)
				})
			})
		}
	}

	t.Run("an empty repository names its trunk", func(t *testing.T) {
		equal(t, "HEAD", f.Admin.Clone("empty").Git("symbolic-ref", "HEAD").OK(), "refs/heads/trunk")
	})
	t.Run("hidden refs come only on request", func(t *testing.T) {
		origin.Git("-c", "protocol.version=0", "fetch", "origin", "refs/bailey/ledger").Refused("couldn't find remote ref")
		origin.Git("fetch", "origin", "+refs/*:refs/all/*").OK()
		equal(t, "hidden refs under refs/*", origin.Git("for-each-ref", "refs/all/bailey").OK(), "")
		origin.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
		equal(t, "the last entry", origin.Git("log", "-1", "--format=%s", "refs/bailey/ledger").OK(), "Entry 3: push by admin")
	})
	if log := f.Log(); strings.Contains(log, "ERROR") {
		t.Errorf("the forge blamed itself:\n%s", log)
	}
}
