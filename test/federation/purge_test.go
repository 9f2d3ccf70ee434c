package federation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestAFollowerErasesWhatItsHomePurges(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	a, b, _ := pair(t, rig.Files{"config.ini": "pass " + secret + "\n"})
	work := b.writer()
	work.Commit("Add a note", rig.Files{"notes.txt": "a note\n"})
	work.Git("push", "origin", "HEAD:notes").OK()
	b.must("place", "comment", "demo", "notes", "Is it "+secret+"?")
	b.sync()
	holds := func(s site) bool {
		repos, _ := filepath.Glob(filepath.Join(s.Data, "repos/*"))
		return strings.Contains(rig.Run(t, s.Admin.Command(repos[0], "git", "cat-file", "--batch-all-objects", "--batch")).OK(), secret)
	}
	equal(t, "the follower has it at first", holds(b), true)

	b.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").Refused("only its home")
	a.must("repo", "purge", "demo", "--secret", secret, "--yes")
	b.sync()
	equal(t, "either forge still has it", holds(a) || holds(b), false)
	equal(t, "what the follower's search finds", b.must("search", "demo", "staple", "--json"), "[]")

	// A follower's backup is as good as a home's.
	backup := filepath.Join(b.Dir, "backup")
	rig.Run(t, b.Admin.Command(b.Dir, rig.Binary(t), "backup", "--data", b.Data, backup)).OK()
	b.Stop()
	if err := os.RemoveAll(b.Data); err != nil {
		t.Fatal(err)
	}
	rig.Run(t, b.Admin.Command(b.Dir, rig.Binary(t), "restore", "--data", b.Data, backup)).OK()
	b.Start()
	b.must("place", "comment", "demo", "notes", "Gone.")
	b.sync()
	same(t, "the comments at home", a.comments("b/notes"), "admin@b: Is it PURGEDxxxxxxxxxxxxxx?", "admin@b: Gone.")
	b.verify(a.key()).OK()
}
