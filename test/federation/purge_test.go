package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const secret = "correct-horse-staple"

func TestAFollowerErasesWhatItsHomePurges(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, rig.Files{"config.ini": "pass " + secret + "\n", ".gitattributes": "*.bin filter=lfs\n"})
	link, work := b.throughRelay(a), withLFS(b.writer())
	work.Commit("Add a note", rig.Files{"notes.txt": "a note\n", "dump.bin": "a dump with " + secret})
	work.Git("push", "origin", "HEAD:notes").OK()
	b.must("place", "comment", "demo", "notes", "Is it "+secret+"?")
	work.Actor.Run("run", "start", "demo", "notes", "--wait", "--", "cat", "config.ini").OK()
	work.Commit("Set up", rig.Files{".agents/setup": "true\n"})
	work.Git("push", "origin", "HEAD:held-here").Refused("held")
	work.Git("reset", "--hard", "HEAD~").OK()
	human := b.Admin.Clone("demo")
	human.Commit("Set up", rig.Files{".agents/resume": "true\n"})
	human.Git("push", "origin", "HEAD:held-at-home", "-o", "title=Use "+secret).OK()
	b.sync()
	b.must("place", "discard", "demo", "held-at-home")
	b.sync()
	b.Indexed("demo")
	if found := strings.Join(b.Holding(secret), " "); !strings.Contains(found, "home.json") || !strings.Contains(found, "lfs/objects") || !strings.Contains(found, "/files/config.ini") {
		t.Fatalf("at first the follower has it only in %s", found)
	}

	t.Log("work that was not sent keeps the old history, and does not bring it home")
	link.cutAfter(0)
	work.Git("push", "origin", "HEAD:unsent").OK()
	b.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").Refused("only its home")
	a.must("repo", "purge", "demo", "--secret", secret, "--yes")
	link.mend()
	if said := b.sync(); !strings.Contains(said, "may have purged") {
		t.Fatalf("the sync said %q", said)
	}
	same(t, "copies at home", a.Holding(secret))
	equal(t, "the state of the unsent Place", b.place("unsent").State, "open")
	work.Git("push", "origin", "HEAD:again").Refused("[purged]")
	b.must("place", "discard", "demo", "unsent")
	b.sync()
	same(t, "copies on the follower", b.Holding(secret))
	equal(t, "what the follower's search finds", b.must("search", "demo", "staple", "--json"), "[]")

	t.Log("a follower's backup is as good as a home's")
	b.restore(b.backUp())
	b.Start()
	b.must("place", "comment", "demo", "notes", "Gone.")
	b.sync()
	same(t, "the comments at home", a.comments("b/notes"), "admin@b: Is it PURGEDxxxxxxxxxxxxxx?", "admin@b: Gone.")
	b.verify(a.key()).OK()
}

func TestAPurgeRestartsTheRunsOfAFollower(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	task := rig.JSON[api.Task](a.Admin, "task", "open", "demo", "Log in", "--body", "Use "+secret).ID
	b.sync()
	run := rig.JSON[api.Run](b.Admin, "run", "start", "demo", "work", "--", "sh", "-ec",
		"bailey task show demo "+task+" > copy; if grep -q PURGED copy; then exit; fi; echo copied; sleep 600").ID
	rig.Eventually(t, "the run has its copy", func() bool { return strings.Contains(b.must("run", "logs", "demo", run), "copied") })
	b.sync()
	a.must("repo", "purge", "demo", "--secret", secret, "--yes")
	b.sync()
	rig.Eventually(t, "the run has started over", func() bool { return rig.JSON[api.Run](b.Admin, "run", "show", "demo", run).State == "succeeded" })
	b.sync()
	same(t, "copies on the follower", b.Holding(secret))
}
