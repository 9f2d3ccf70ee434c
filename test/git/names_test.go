package git

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestOddNamesAndTextSurvive(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	admin := f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	c := agent.Clone("demo")
	files := rig.Files{"a b.txt": "1", `say "hi".txt`: "2", "it's/-x": "3", "größe/日本語.txt": "4", "tab\tand\nnewline": "5", "latin\xe9": "6"}
	c.Write(files)
	c.Git("add", "--all").OK()
	const branch, latin1 = "größe/日本語", "Caf\xe9 cr\xe8me"
	c.Git("-c", "i18n.commitEncoding=ISO-8859-1", "commit", "--message", latin1).OK()
	c.Git("push", "origin", "HEAD:refs/heads/"+branch).OK()

	f.Stop()
	f.Start()
	admin.Commit("Move the trunk, so that git must merge", rig.Files{"other.txt": "7"})
	admin.Git("push").OK()
	f.Admin.Run("place", "promote", "demo", branch).OK()
	admin.Git("pull", "--ff-only").OK()
	equal(t, "the promoted commit", admin.Git("rev-parse", "HEAD^2").OK(), c.Git("rev-parse", "HEAD").OK())
	equal(t, "its message", admin.Git("log", "-1", "--encoding=ISO-8859-1", "--format=%s", "HEAD^2").OK(), latin1)
	for name, content := range files {
		equal(t, name, admin.Git("show", "HEAD:"+name).OK(), content)
	}
	f.Check("demo")
}
