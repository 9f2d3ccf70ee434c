package federation

import (
	"os"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

type run struct {
	ID, Place, Actor, State string
	Steps                   []struct{ Name string }
}

type episode struct{ Text, Author, Trust string }

func (s site) recall(query string) episode {
	s.t.Helper()
	return rig.JSON[[]episode](s.Admin, "memory", "recall", "demo", query)[0]
}

func TestAFollowerCarriesOnWithEverything(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	c := start(t, "c")
	c.follow(a, "writer")
	oldKey, work := a.key(), b.writer()

	theirs := rig.JSON[run](a.Admin, "run", "start", "demo", "built", "--wait", "--", "sh", "-c", "bailey step make -- sh -c 'echo made at home | tee made'")
	asleep := rig.JSON[run](a.Admin, "run", "start", "demo", "slow", "--", "bailey", "wait", "go")
	a.must("place", "comment", "demo", "built", "Reviewed at home.")
	a.must("memory", "add", "demo", "Walruses need the staging database.")
	ours := rig.JSON[run](work.Actor, "run", "start", "demo", "grown", "--wait", "--", "sh", "-c",
		"bailey step one -- sh -c 'echo grown here | tee one' && bailey step two -- touch two")
	fork := rig.JSON[run](work.Actor, "run", "fork", "demo", ours.ID, "forked", "--after", "one")
	work.Actor.Run("run", "wait", "demo", fork.ID).OK()
	b.must("memory", "add", "demo", "Pelicans prefer small commits.", "--cite", "README.md:1")
	b.recall("pelicans")
	b.sync()
	equal(t, "what the home refused", len(b.repo().Refused), 0)

	for id, place := range map[string]string{ours.ID: "b/grown", fork.ID: "b/forked"} {
		r := rig.JSON[run](a.Admin, "run", "show", "demo", id)
		same(t, "the run at home", []string{r.Place, r.Actor, r.State, r.Steps[1].Name}, place, "agent-1@b", "succeeded", "two")
	}
	equal(t, "its log at home", a.must("run", "logs", "demo", ours.ID), "grown here")
	equal(t, "a peer's episode", a.recall("pelicans"), episode{"Pelicans prefer small commits.", "admin@b", "proposed"})
	equal(t, "the home's episode", b.recall("walruses"), episode{"Walruses need the staging database.", "admin@a", "promoted"})
	b.Admin.Run("run", "cancel", "demo", asleep.ID).Refused("belongs to admin@a")
	if log := b.Log(); strings.Contains(log, "built again") {
		t.Fatalf("the follower dropped its index:\n%s", log)
	}

	b.sync()
	b.throughRelay(a).cutAfter(0)
	a.must("task", "open", "demo", "Only the third forge hears of it")
	c.sync()
	a.Kill()
	if err := os.RemoveAll(a.Data); err != nil {
		t.Fatal(err)
	}
	b.must("place", "comment", "demo", "built", "Never sent.")
	b.Admin.Run("repo", "adopt", "demo").Refused("--yes")
	b.must("repo", "adopt", "demo", "--yes")
	check := func() {
		same(t, "the review", b.comments("built"), "admin@a: Reviewed at home.", "admin: Never sent.")
		equal(t, "the old home's run", b.must("run", "logs", "demo", theirs.ID), "made at home")
		equal(t, "its unfinished run", rig.JSON[run](b.Admin, "run", "show", "demo", asleep.ID).State, "failed")
		equal(t, "its episode", b.recall("walruses").Author, "admin@a")
		equal(t, "the owner of the adopter's Place", b.place("grown").Owner, "agent-1")
		equal(t, "the home", b.repo().Home, "")
	}
	check()
	b.Kill()
	b.Start()
	check()
	b.must("place", "promote", "demo", "built")
	b.must("place", "promote", "demo", "grown")
	b.verify(oldKey).Refused("adopts the repository", "did not sign that handover")
	b.verify(oldKey, b.key()).OK()
	b.verify(oldKey + "\n" + b.key()).OK()

	// The third forge moves to the new home, with the work that it could not send. It has entries that the adopter lacked.
	c.must("place", "comment", "demo", "b/forked", "From afar.")
	b.Introduce("c", c.Forge)
	c.Introduce("b", b.Forge)
	b.must("repo", "share", "demo", "c", "writer")
	c.Admin.Run("repo", "follow", "b", "demo").Refused("new epoch", "`repo follow b demo --reset`")
	c.must("repo", "follow", "b", "demo", "--reset")
	equal(t, "the third forge's trunk", c.repo().Head, b.repo().Head)
	same(t, "its comment", b.comments("forked"), "admin@c: From afar.")
	same(t, "names there", c.comments("built"), "admin@a: Reviewed at home.", "admin@b: Never sent.")
}

func TestAdoptionKeepsWhatUnsentWorkHid(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	a.must("place", "create", "demo", "talk")
	b.sync()
	link := b.throughRelay(a)
	link.cutAfter(0)
	for _, s := range []site{b, a} {
		s.must("place", "comment", "demo", "talk", "From "+s.name)
		s.must("memory", "add", "demo", map[string]string{"a": "Walruses.", "b": "Pelicans."}[s.name])
	}
	a.must("repo", "share", "demo", "b", "reader")
	link.mend()
	b.Admin.Run("repo", "sync", "demo").Refused("not sent")
	equal(t, "the home's push, on the follower", rig.JSON[[]api.Push](b.Admin, "push", "list", "demo")[0].Actor, "admin@a")
	a.Kill()
	b.must("repo", "adopt", "demo", "--yes")
	same(t, "comments", b.comments("talk"), "admin: From b", "admin@a: From a")
	same(t, "authors", []string{b.recall("walruses").Author, b.recall("pelicans").Author}, "admin@a", "admin")
}

func TestAKeyHandoverIsSignedByTheOldKey(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	first := a.key()
	a.onHost("rotate-key").Refused("already running")
	a.Stop()
	second := a.onHost("rotate-key").OK()
	a.Start()
	equal(t, "the key", a.key(), second)
	trunk := atHome.Commit("Go on", nil)
	atHome.Git("push", "origin", "HEAD:main").OK()
	a.verify(first).OK()
	a.verify(second).OK()
	a.verify(b.key()).Refused("entry 1", "bad signature")

	b.Admin.Run("repo", "sync", "demo").Refused("wrong key")
	b.must("peer", "add", "a", "ssh://"+a.SSH, "--key", second, "--replace")
	b.sync()
	equal(t, "the follower's trunk", b.repo().Head, trunk)

	t.Log("a follower's new key does not make it send again what the old one signed")
	b.must("task", "open", "demo", "Signed by the follower's first key")
	b.sync()
	b.Stop()
	a.must("peer", "add", "b", "ssh://"+b.SSH, "--key", b.onHost("rotate-key").OK(), "--replace")
	b.Start()
	b.must("repo", "sync", "demo", "--reset")
	b.must("task", "open", "demo", "Signed by its second")
	b.sync()
	equal(t, "tasks", len(rig.JSON[[]api.Task](a.Admin, "task", "list", "demo")), 2)

	a.must("repo", "handover", "demo", "b", "--yes")
	atHome.Git("push", "origin", "HEAD:late").Refused("handed over")
	b.must("repo", "adopt", "demo", "--yes")
	b.must("task", "open", "demo", "Signed by the third key")
	b.verify(first).OK()
}
