package federation

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func (s site) onHost(words ...string) rig.Result {
	s.t.Helper()
	return rig.Run(s.t, s.Admin.Command(s.Dir, rig.Binary(s.t), append(words, "--data", s.Data)...))
}

func (s site) backUp() (file string) {
	s.t.Helper()
	file = filepath.Join(s.t.TempDir(), "backup")
	s.onHost("backup", file).OK()
	return file
}

// restore leaves the forge stopped.
func (s site) restore(backup string) {
	s.t.Helper()
	s.Kill()
	if err := os.RemoveAll(s.Data); err != nil {
		s.t.Fatal(err)
	}
	s.onHost("restore", backup).OK()
}

func (s site) pushes(verdict string) (ids []string) {
	s.t.Helper()
	for _, p := range rig.JSON[[]api.Push](s.Admin, "push", "list", "demo", "--verdict", verdict) {
		ids = append(ids, p.ID)
	}
	return ids
}

func TestAHomeThatGoesBackInTime(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, rig.Files{".gitattributes": "*.bin filter=lfs\n"})
	a.must("task", "open", "demo", "Replace "+secret)
	link, backup := b.throughRelay(a), a.backUp()
	putBack := func() {
		link.cutAfter(0)
		a.restore(backup)
	}
	trunk := withLFS(atHome).Commit("After the backup", rig.Files{"new.bin": "pixels"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	link.cutAfter(0)
	a.must("repo", "purge", "demo", "--secret", secret, "--yes")
	b.must("task", "open", "demo", "Unaware of the purge")
	link.mend()
	b.sync()
	task := rig.JSON[api.Task](b.Admin, "task", "open", "demo", "From the follower").ID
	b.must("task", "comment", "demo", task, "Said once.")
	b.sync()

	t.Log("restored, it takes back its entries, its LFS objects and its purge")
	putBack()
	a.Start()
	atHome.Git("push", "origin", "HEAD:early").Refused("was restored")
	a.Kill()
	a.Start()
	a.Admin.Run("task", "open", "demo", "Too early").Refused("was restored", "repo epoch")
	link.mend()
	// One sync waits only 20 seconds for the follower.
	rig.Eventually(t, "the home has its entries back", func() bool { return a.Admin.Run("repo", "sync", "demo").Status == 0 })
	b.sync()
	equal(t, "the restored trunk", a.repo().Head, trunk)
	equal(t, "the LFS object", a.large("main", "new.bin"), "pixels")
	same(t, "copies of what was purged", a.Holding(secret))
	a.must("task", "open", "demo", "Writable again")
	a.verify(a.key()).OK()

	t.Log("put back in secret, it has rolled back, and then forked")
	putBack()
	if err := os.Remove(filepath.Join(a.Data, "restored")); err != nil {
		t.Fatal(err)
	}
	a.Start()
	link.mend()
	b.Admin.Run("repo", "sync", "demo").Refused("rolled back")
	a.must("task", "open", "demo", "Another history")
	b.Admin.Run("repo", "sync", "demo").Refused("forked", "two different entries")
	b.Kill()
	b.Start()
	if r := b.repo(); r.Head != trunk || !strings.Contains(r.Fault, "forked") || r.Proof.Ours == r.Proof.Theirs {
		t.Fatalf("the follower stands at %+v", r)
	}
	b.verify(a.key()).OK()
	equal(t, "pushes before the reset", len(b.pushes("promoted")), 2)
	for range 2 {
		b.must("repo", "sync", "demo", "--reset")
	}
	equal(t, "the trunk after a reset", b.repo().Head, a.repo().Head)
	equal(t, "tasks, with the follower's since the purge sent again", len(rig.JSON[[]api.Task](a.Admin, "task", "list", "demo")), 3)
	same(t, "pushes that the follower lists", b.pushes("promoted"), a.pushes("promoted")...)
	equal(t, "refusals of what the purge erased", len(b.pushes("discarded")), 1)
	equal(t, "its comments", strings.Count(a.must("task", "show", "demo", task), "Said once."), 1)

	t.Log("restored, it goes on alone, and only by a new epoch")
	putBack()
	a.onHost("rotate-key").Refused("was restored", "repo epoch")
	a.Start()
	a.Admin.Run("repo", "unshare", "demo", "b").Refused("was restored", "repo epoch")
	a.Admin.Run("peer", "remove", "b").Refused("was restored", "repo epoch")
	a.Kill()
	a.onHost("rotate-key").Refused("was restored", "repo epoch")
	a.Start()
	a.must("repo", "epoch", "demo", "--yes")
	atHome.Git("push", "origin", "HEAD:main").OK()
	link.mend()
	b.Admin.Run("repo", "sync", "demo").Refused("new epoch", "--reset")
	b.must("repo", "sync", "demo", "--reset")
	equal(t, "the trunk of the new epoch", b.repo().Head, trunk)
	b.verify(a.key()).OK()

	t.Log("restored after a handover, it waits for nobody and signs nothing")
	a.must("repo", "handover", "demo", "b", "--yes")
	b.must("repo", "adopt", "demo", "--yes")
	key := a.key()
	a.restore(a.backUp())
	a.Start()
	a.Admin.Run("repo", "epoch", "demo", "--yes").Refused("needs no new epoch")
	a.Stop()
	a.onHost("rotate-key").OK()
	if said := a.onHost("doctor").Stdout; !regexp.MustCompile(`ok +ledger of demo`).MatchString(said) {
		t.Fatalf("after a rotation that left the ledger alone, doctor said\n%s", said)
	}
	a.restore(a.backUp())
	a.Start()
	atHome.Git("push", "origin", "HEAD:late").Refused("handed over")
	a.must("peer", "remove", "b")
	a.verify(key).OK()
}
