package upkeep

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestUnusedDataExpires(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	c := f.Seed("demo", rig.Files{".agents/setup": "#!/bin/sh\ntouch ~/ready\n", ".gitattributes": "*.bin filter=lfs\n"})
	awaitRun(t, f, startRun(f.Admin, "idle", "true"), "succeeded")
	awaitRun(t, f, startRun(f.Admin, "asleep", "bailey wait never"), "sleeping")
	c.Git("lfs", "install", "--local").OK()
	c.Commit("Add a file", rig.Files{"abandoned.bin": "never pushed"})
	c.Git("lfs", "push", "origin", "HEAD").OK()
	f.Stop()
	found := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(f.Data, pattern))
		return paths
	}
	const sites, setups, uploads = "runs/*/places/*", "runs/*/setup/*", "repos/*/bailey/uploads/*"
	all := slices.Concat(found(sites), found(setups), found(uploads))
	if len(all) != 4 {
		t.Fatalf("there are only %v", all)
	}
	for _, path := range all {
		if err := os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -15)); err != nil {
			t.Fatal(err)
		}
	}
	f.Start()
	rig.Eventually(t, "the cache and the upload expire", func() bool { return len(found(setups))+len(found(uploads)) == 0 })
	if left := found(sites); len(left) != 1 {
		t.Errorf("the sleeping run's workspace should stay, and no other: %v", left)
	}
	awaitRun(t, f, startRun(f.Admin, "idle", "test -e ~/ready"), "succeeded")
}

func TestConcurrentPushesCannotPassTheQuotaTogether(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--repo-quota", "1MiB")
	c := f.Seed("demo", rig.Files{"README.md": "demo\n"})
	var commits []string
	for range 5 {
		c.Git("reset", "--hard", "origin/main").OK()
		commits = append(commits, c.Commit("Add much", rig.Files{"noise": string(noise(400))}))
	}
	var pushes sync.WaitGroup
	var promoted atomic.Int32
	for _, commit := range commits {
		pushes.Go(func() {
			if c.Actor.Command(c.Dir, "git", "push", "origin", commit+":refs/heads/try-"+commit[:8]).Run() == nil {
				promoted.Add(1)
			}
		})
	}
	pushes.Wait()
	if n := promoted.Load(); n < 1 || n > 2 {
		t.Errorf("%d pushes of 400 KiB entered", n)
	}
}
