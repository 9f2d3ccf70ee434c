package federation

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func withLFS(c *rig.Clone) *rig.Clone {
	c.Git("lfs", "install", "--local").OK()
	return c
}

// large reads a file that is in Git LFS, as a new clone gets it.
func (s site) large(branch, path string) string {
	s.t.Helper()
	return withLFS(s.Admin.Clone("demo")).Git("cat-file", "--filters", "origin/"+branch+":"+path).OK()
}

func TestLFSObjectsTravelBothWays(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), start(t, "b")
	atHome := withLFS(a.Seed("demo", rig.Files{".gitattributes": "*.bin filter=lfs\n"}))
	atHome.Commit("Add a picture", rig.Files{"first.bin": "first pixels"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	b.follow(a, "writer")

	work := withLFS(b.writer())
	work.Commit("Add another", rig.Files{"second.bin": "second pixels"})
	work.Git("push", "origin", "HEAD:second").OK()
	b.sync()
	equal(t, "the follower's object at home", a.large("b/second", "second.bin"), "second pixels")

	// Nothing announces an object that comes after its pointer.
	atHome.Commit("Add a pointer", rig.Files{"late.bin": "late pixels"})
	atHome.Git("push", "--no-verify", "origin", "HEAD:late").OK()
	b.sync()
	withLFS(b.Admin.Clone("demo")).Git("lfs", "fetch", "origin", "origin/late").Refused("the repository's home, a")
	atHome.Git("lfs", "push", "--all", "origin", "HEAD").OK()
	equal(t, "the late object", b.large("late", "late.bin"), "late pixels")

	atHome.Commit("Add one that never comes", rig.Files{"lost.bin": "lost pixels"})
	atHome.Git("push", "--no-verify", "origin", "HEAD:late").OK()
	b.sync()
	a.Kill()
	b.must("repo", "adopt", "demo", "--yes")
	equal(t, "the lost home's object", b.large("main", "first.bin"), "first pixels")
	sender := rig.Clone{Dir: atHome.Dir, Actor: b.Admin}
	sender.Git("remote", "add", "adopter", b.URL("demo")).OK()
	sender.Git("lfs", "push", "--all", "adopter", "HEAD").OK()
	equal(t, "the object that the adopter was sent", b.large("late", "lost.bin"), "lost pixels")
}

func TestAFollowersQuotaHoldsAgainstItsHome(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), site{rig.Start(t, "--repo-quota", "1MiB"), "b", t}
	atHome := a.Seed("demo", readme)
	b.follow(a, "reader")
	before, noise := b.repo().Head, make([]byte, 3<<20)
	rand.Read(noise)
	atHome.Commit("Add much", rig.Files{"noise": string(noise)})
	atHome.Git("push", "origin", "HEAD:main").OK()
	b.Admin.Run("repo", "sync", "demo").Refused("disk quota of 1.0 MiB")
	if r := b.repo(); r.Head != before || !strings.Contains(r.Fault, "disk quota") {
		t.Fatalf("the follower stands at %+v", r)
	}
	b.must("repo", "delete", "demo", "--yes")
	b.Admin.Run("repo", "follow", "a", "demo").Refused("disk quota")
	a.must("repo", "purge", "demo", "--blob", atHome.Git("rev-parse", "HEAD:noise").OK(), "--yes")
	b.must("repo", "follow", "a", "demo")
}

func TestAHomesQuotaEndsAFollowersPackAsItArrives(t *testing.T) {
	t.Parallel()
	// A pack that went on arriving would meet the other limit.
	a, b := site{rig.Start(t, "--repo-quota", "1MiB", "--max-push-size", "3MiB"), "a", t}, start(t, "b")
	a.Seed("demo", readme)
	b.follow(a, "writer")
	work, noise := b.writer(), make([]byte, 4<<20)
	rand.Read(noise)
	work.Commit("Add little", rig.Files{"note": "text\n"})
	work.Commit("Add much", rig.Files{"noise": string(noise)})
	work.Git("push", "origin", "HEAD:much").OK()
	work.Git("push", "origin", "HEAD~:refs/heads/little").OK()
	b.sync()
	stopped := rig.JSON[[]struct{ ID string }](a.Admin, "push", "list", "demo", "--verdict", "discarded")
	if len(stopped) != 1 || !strings.Contains(a.must("push", "show", "demo", stopped[0].ID), "disk quota of 1.0 MiB") {
		t.Errorf("the home says:\n%s", a.must("push", "list", "demo"))
	}
	equal(t, "the Place that came after", a.place("b/little").Head, work.Git("rev-parse", "HEAD~").OK())
}

func TestAnLFSObjectPastAFollowersLimitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), site{rig.Start(t, "--max-lfs-size", "1KiB"), "b", t}
	atHome := withLFS(a.Seed("demo", rig.Files{".gitattributes": "*.bin filter=lfs\n"}))
	b.follow(a, "reader")
	b.Stop() // so that it asks for both at once, in the order of their hashes
	atHome.Commit("Add pictures", rig.Files{"large.bin": strings.Repeat("pixels", 1000), "small.bin": "few pixels"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	b.Start()
	b.Admin.Run("repo", "sync", "demo").Refused("past the limit of 1.0 KiB")
	equal(t, "the small object", b.large("main", "small.bin"), "few pixels")
}
