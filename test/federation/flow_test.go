package federation

import (
	"strconv"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestThreeForgesReviewAndPromote(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	c := start(t, "c")
	c.follow(a, "reader")
	equal(t, "the ID", b.repo().ID, a.repo().ID)

	work := b.writer()
	work.Commit("Fix it", rig.Files{"fix.txt": "first\n"})
	work.Git("push", "origin", "HEAD:fix").OK()
	work.Actor.Run("place", "comment", "demo", "fix", "Is this right?", "--path", "fix.txt", "--line", "1").OK()
	rig.Eventually(t, "the Place reaches its home unasked", func() bool { return a.Admin.Run("place", "show", "demo", "b/fix").Status == 0 })
	b.sync()
	equal(t, "the owner at home", a.place("b/fix").Owner, "agent-1@b")
	equal(t, "the ID of the Place", a.place("b/fix").ID, b.place("fix").ID)

	a.must("place", "request-changes", "demo", "b/fix", "Say more.")
	b.sync()
	same(t, "comments on the follower", b.comments("fix"), "agent-1: Is this right?", "admin@a: Say more.")
	b.Admin.Run("place", "approve", "demo", "fix").Refused("only its home, a,")
	b.Admin.Run("place", "promote", "demo", "fix").Refused("only its home, a,")
	work.Write(rig.Files{"fix.txt": "second\n"})
	work.Git("commit", "--all", "--amend", "--no-edit").OK()
	work.Git("push", "--force", "origin", "HEAD:fix").OK()
	b.sync()
	trunk := rig.JSON[struct{ Commit string }](a.Admin, "place", "promote", "demo", "b/fix").Commit

	for _, follower := range []site{b, c} {
		rig.Eventually(t, "the promotion is announced", func() bool { return follower.repo().Head == trunk })
		equal(t, "the home", follower.repo().Home, "a")
	}
	equal(t, "the state on the follower", b.place("fix").State, "promoted")
	equal(t, "the owner on a third forge", c.place("b/fix").Owner, "agent-1@b")
	equal(t, "the follower's branches", work.Git("ls-remote", "--heads", "origin").OK(), trunk+"\trefs/heads/main")
	for _, s := range []site{a, b, c} {
		s.must("memory", "recall", "demo", "fix") // after which the home has no episode left to write
		s.sync()
		s.verify(a.key()).OK()
	}
	equal(t, "the first entry on the follower", rig.JSON[[]api.Entry](b.Admin, "repo", "log", "demo", "--offset", strconv.Itoa(b.repo().Entries-1))[0].Actor, "admin@a")

	reader := c.Admin.Clone("demo")
	reader.Commit("Try", nil)
	reader.Git("push", "origin", "HEAD:try").Refused("read-only", "its home, a,")
	c.Admin.Run("memory", "add", "demo", "A thought.").Refused("read-only")
	c.must("repo", "delete", "demo", "--yes")
	c.must("repo", "follow", "a", "demo", "--as", "copy")
	c.Admin.Run("task", "open", "copy", "Try").Refused("`repo share demo c writer`")
	c.Admin.Run("place", "show", "copy", "nothing").Refused("`place list copy --state all`")

	a.Kill()
	b.Admin.Run("repo", "sync", "demo").Refused("cannot reach the peer a")
	if fault := b.repo().Fault; !strings.Contains(fault, "cannot reach") {
		t.Fatalf("the fault is %q", fault)
	}
	b.Stop()
	b.Start()
	equal(t, "a clone with the home down", b.Admin.Clone("demo").Git("rev-parse", "HEAD").OK(), trunk)
	if found := b.must("search", "demo", "second"); !strings.Contains(found, "fix.txt") {
		t.Fatalf("search found %q", found)
	}

	t.Log("after a handover, each forge is told its own next step")
	a.Start()
	a.must("repo", "handover", "demo", "c", "--yes")
	if said := a.sync(); !strings.Contains(said, "handed over") || strings.Contains(said, "is the home") {
		t.Fatalf("the old home said %q", said)
	}
	a.Admin.Run("repo", "adopt", "demo", "--yes").Refused("handed over", "`repo follow NEW_HOME demo --as NAME`")
	a.Admin.Run("repo", "follow", "c", "copy", "--as", "demo").Refused("handed over", "`repo follow c copy --as NAME`")
	c.Admin.Run("repo", "sync", "copy").Refused("over to this forge", "`repo adopt copy --yes`")
	c.Admin.Run("task", "open", "copy", "Try").Refused("`repo adopt copy --yes`")
	b.must("task", "open", "demo", "For the new home")
	b.Admin.Run("repo", "sync", "demo").Refused("a has handed the repository over", "`repo follow NEW_HOME demo`")
	c.must("repo", "adopt", "copy", "--yes")
	b.Introduce("c", c.Forge)
	c.Introduce("b", b.Forge)
	c.must("repo", "share", "copy", "b", "writer")
	b.must("repo", "follow", "c", "copy", "--as", "demo")
	equal(t, "tasks at the new home", len(rig.JSON[[]api.Task](c.Admin, "task", "list", "copy")), 1)
}

func TestAFollowerIsNotifiedThatItsPushIsDiscarded(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	human := b.Admin.Clone("demo")
	human.Commit("Set up", rig.Files{".agents/setup": "true\n"})
	human.Git("push", "origin", "HEAD:setup").OK()
	b.sync()
	held := rig.JSON[[]api.Push](a.Admin, "push", "list", "demo", "--verdict", "held")[0]
	a.must("push", "discard", "demo", held.ID)
	rig.Eventually(t, "the follower shows the verdict", func() bool {
		return rig.JSON[api.Push](b.Admin, "push", "show", "demo", held.ID).Verdict == "discarded"
	})
}

func TestVerdictsTravelBack(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	link, work := b.throughRelay(a), b.writer()

	// The follower's human may touch this there, and is an agent at home.
	human := b.Admin.Clone("demo")
	head := human.Commit("Set up", rig.Files{".agents/setup": "true\n"})
	human.Git("push", "origin", "HEAD:setup").OK()
	human.Git("push", "origin", "HEAD:main").Refused("protected")
	b.must("place", "comment", "demo", "setup", "Please look.")
	if said := b.sync(); !strings.Contains(said, "is held") || !strings.Contains(said, "sensitive-path") {
		t.Fatalf("the sync said %q", said)
	}
	held := rig.JSON[[]api.Push](a.Admin, "push", "list", "demo", "--verdict", "held")[0]
	equal(t, "the pusher", held.Actor, "admin@b")
	equal(t, "the verdict on the follower", rig.JSON[api.Push](b.Admin, "push", "show", "demo", held.ID).Verdict, "held")
	b.Admin.Run("push", "promote", "demo", held.ID).Refused("only its home, a,")
	read := b.browse()
	for _, path := range []string{"/demo/-/pushes/" + held.ID, "/demo/-/places/" + b.place("setup").ID} {
		if page := read(path); strings.Contains(page, "Promote</button>") || strings.Contains(page, "Approve</button>") || !strings.Contains(page, "ts home, a") {
			t.Fatalf("%s does not leave the decision to the home:\n%s", path, page)
		}
	}
	atHome.Git("fetch", "origin", head).Refused()
	equal(t, "the Place that stays on the follower", b.place("setup").Head, head)
	if said := b.verify(a.key()).OK(); !strings.Contains(said, "refs/heads/setup") {
		t.Fatalf("verify did not list the pending branch: %s", said)
	}
	a.must("push", "promote", "demo", held.ID)
	b.sync()
	same(t, "comments made while it was held", a.comments("b/setup"), "admin@b: Please look.")
	equal(t, "the verdict after the release", rig.JSON[api.Push](b.Admin, "push", "show", "demo", held.ID).Verdict, "promoted")

	// The home's policy changes while the link is down.
	link.cutAfter(0)
	atHome.Commit("Forbid vendoring", rig.Files{".bailey/policy.yaml": "rules: [{name: no-vendoring, paths: ['vendor/**'], verdict: discard}]\n"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	work.Commit("Vendor", rig.Files{"vendor/x": "x\n"})
	work.Git("push", "origin", "HEAD:deps").OK()
	work.Commit("More", rig.Files{"more": "x\n"})
	work.Git("push", "origin", "HEAD:deps").OK()
	work.Actor.Run("task", "open", "demo", "Later work").OK()
	link.mend()
	if said := b.sync(); strings.Count(said, "is discarded. deps") != 2 || !strings.Contains(said, "no-vendoring") {
		t.Fatalf("the sync said %q", said)
	}
	a.Admin.Run("place", "show", "demo", "b/deps").Refused()
	equal(t, "the work after it", rig.JSON[[]api.Task](a.Admin, "task", "list", "demo")[0].Title, "Later work")
	work.Git("reset", "--hard", "origin/main").OK()
	head = work.Commit("Do without", rig.Files{"go.mod": "module demo\n"})
	work.Git("push", "--force", "origin", "HEAD:deps").OK()
	b.sync()
	equal(t, "the mended Place", a.place("b/deps").Head, head)
	work.Git("push", "origin", ":deps").OK()
	b.sync()
	equal(t, "the state after a deletion", a.place("b/deps").State, "discarded")
	equal(t, "pending changes", b.repo().Pending, 0)
	b.verify(a.key()).OK()
}

func TestNamesCannotBeConfused(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, rig.Files{".bailey/policy.yaml": "promotion: {auto_paths: ['docs/**'], checks: [{name: test, run: 'true'}]}\n"})
	work := b.writer()
	ours := work.Commit("Document", rig.Files{"docs/ours.md": "Ours.\n"})
	work.Git("push", "origin", "HEAD:docs").OK()
	b.sync()

	// Were the peer's Place due, it would be checked and promoted before this later one.
	atHome.Commit("Document", rig.Files{"docs/home.md": "Home's.\n"})
	atHome.Git("push", "origin", "HEAD:later").OK()
	rig.Eventually(t, "the home's own Place lands", func() bool { return a.place("later").State == "promoted" })
	equal(t, "the peer's Place", a.place("b/docs").State, "open")
	equal(t, "its check", a.place("b/docs").Checks[0].State, "pending")
	local := a.writer()
	local.Actor.Run("place", "check", "demo", "b/docs").Refused("maintainer")
	equal(t, "the check that a maintainer asks for", rig.JSON[[]api.Check](a.Admin, "place", "check", "demo", "b/docs")[0].State, "passed")

	theirs := local.Commit("Code", rig.Files{"main.go": "package main\n"})
	local.Git("push", "--force", "origin", "HEAD:b/docs").Refused("belongs to agent-1@b")
	for _, branch := range []string{"b/other", "B/other"} {
		local.Git("push", "origin", "HEAD:"+branch).Refused("reserved")
	}
	work.Git("push", "origin", "HEAD:a").Refused("reserved")
	work.Git("push", "origin", "HEAD:b/other").Refused("reserved")

	// The home takes the short name, so the follower's Place goes by its long one.
	local.Git("push", "origin", "HEAD:docs").OK()
	b.sync()
	equal(t, "the home's Place", b.place("docs").Head, theirs)
	equal(t, "the follower's", b.place("b/docs").Head, ours)
	work.Git("push", "--force", "origin", "HEAD:docs").Refused("belongs to agent-1@a")
	ours = work.Commit("More", rig.Files{"docs/ours.md": "More.\n"})
	work.Git("push", "origin", "HEAD:b/docs").OK()
	local.Git("push", "origin", ":docs").OK()
	b.sync()
	equal(t, "the revision at home", a.place("b/docs").Head, ours)
	equal(t, "the short name, once it is free", b.place("docs").Head, ours)
	b.verify(a.key()).OK()
}

func TestOnlyWhatIsSharedIsReached(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), start(t, "b")
	a.Seed("demo", readme)
	a.must("repo", "create", "open", "--public")

	b.Admin.Run("repo", "follow", "a", "demo").Refused("no peer is named")
	b.Admin.Run("peer", "add", "a", "https://example.com", "--key", a.key()).Refused("not the SSH address")
	b.Admin.Run("peer", "add", "a", "ssh://"+a.SSH, "--key", b.key()).Refused("own key")
	b.Admin.Run("peer", "add", "a", "ssh://"+a.SSH, "--key", b.Admin.PublicKey()).Refused("already in use")
	b.must("peer", "add", "a", "ssh://"+a.SSH, "--key", b.Stranger("other").PublicKey())
	b.Admin.Run("repo", "follow", "a", "demo").Refused("wrong key")
	b.Admin.Run("peer", "add", "a", "ssh://"+a.SSH, "--key", a.key()).Refused("already in use")
	b.must("peer", "add", "a", "ssh://"+a.SSH, "--key", a.key(), "--replace")
	b.Admin.Run("repo", "follow", "a", "demo").Refused("does not know this forge's key")

	a.Introduce("b", b.Forge)
	a.Admin.Run("user", "add", "twin", "--key", b.key()).Refused("already in use")
	for _, name := range []string{"demo", "open", "nowhere"} {
		b.Admin.Run("repo", "follow", "a", name).Refused("is not shared with b")
	}
	asPeer := a.Stranger("peer")
	asPeer.Key = b.Data + "/forge_key"
	asPeer.Run("whoami").Refused("no actor's")
	asPeer.Run("git-upload-pack", "open").Refused("no actor's")

	a.must("repo", "share", "demo", "b", "writer")
	b.must("repo", "create", "demo")
	b.Admin.Run("repo", "follow", "a", "demo").Refused("already in use")
	b.must("repo", "delete", "demo", "--yes")
	b.must("repo", "follow", "a", "demo")
	b.Admin.Run("repo", "follow", "a", "demo", "--as", "twin").Refused("already follows")
	equal(t, "repositories", len(rig.JSON[[]api.Repo](b.Admin, "repo", "list")), 1)

	a.must("repo", "unshare", "demo", "b")
	rig.Eventually(t, "the follower hears of it", func() bool { return strings.Contains(b.repo().Fault, "is not shared") })
	b.must("task", "open", "demo", "Kept meanwhile")
	a.must("repo", "share", "demo", "b", "reader")
	b.Admin.Run("repo", "sync", "demo").Refused("1 local changes are not sent")
	a.must("repo", "share", "demo", "b", "writer")
	b.sync()
	equal(t, "tasks at home", len(rig.JSON[[]api.Task](a.Admin, "task", "list", "demo")), 1)
	a.must("peer", "remove", "b")
	b.Admin.Run("repo", "sync", "demo").Refused() // which may share an exchange that the removal cuts off
	b.Admin.Run("repo", "sync", "demo").Refused("does not know this forge's key")
	if log := a.must("audit", "list"); !strings.Contains(log, "peer remove") || !strings.Contains(log, "repo unshare") {
		t.Fatalf("the audit log is\n%s", log)
	}
}

func TestAFollowerRefusesARequestForChanges(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	a.must("place", "create", "demo", "docs")
	b.sync()
	b.Admin.Run("place", "request-changes", "demo", "docs", "Not yet.").Refused("would not keep the Place from landing", "place comment")
	same(t, "the comments", b.comments("docs"))
}
