package limits

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// addEmptyCommits makes a long history on top of HEAD, faster than git commit would.
func addEmptyCommits(t *testing.T, c *rig.Clone, count int) {
	const commit = "commit refs/heads/long\ncommitter A <a@example.com> 1700000000 +0000\ndata 5\nEmpty\n"
	fastImport := c.Actor.Command(c.Dir, "git", "fast-import", "--quiet", "--force")
	fastImport.Stdin = strings.NewReader(commit + "from " + c.Git("rev-parse", "HEAD").OK() + "\n" + strings.Repeat(commit, count-1))
	rig.Run(t, fastImport).OK()
	c.Git("reset", "--hard", "long").OK()
}

func numberedFiles(folder string, count int) rig.Files {
	files := rig.Files{}
	for n := range count {
		files[fmt.Sprint(folder, "/", n)] = fmt.Sprintln(folder, n)
	}
	return files
}

func TestAnAnswerThatIsCutSaysSo(t *testing.T) {
	t.Parallel()
	m := gather(rig.Start(t), readme)
	ask := func(words ...string) rig.Result { return m.Admin.Run(words...) }

	c := m.Admin.Clone("demo")
	c.Commit("Add files", numberedFiles("old", 1001))
	c.Git("rm", "-rq", "old").OK()
	renames := c.Commit("Replace them", numberedFiles("new", 1001))
	large := strings.Repeat("a line of a large file\n", 50_000)
	c.Commit("Add a large file", rig.Files{"large.txt": large})
	wide := c.Commit(strings.Repeat("subject ", 40), rig.Files{"wide.txt": strings.Repeat("x", 10_007) + "\n"})
	c.Git("push", "origin", "HEAD:main").OK()
	client := m.connect(t, m.Admin)
	for range 201 {
		must(must(client.NewSession()).Output("memory add demo Noted. --cite README.md:1"))
	}

	held := m.noisy.Clone("demo")
	addEmptyCommits(t, held, 50)
	held.Commit("Set up", rig.Files{".agents/setup": strings.Repeat("echo a line of the hook\n", 50_000)})
	held.Commit("Add settings", numberedFiles(".bailey", 11))
	held.Git("push", "origin", "HEAD:held").Refused("held")
	push := rig.JSON[[]api.Push](m.Admin, "push", "list", "demo")[0].ID

	run := rig.JSON[api.Run](m.Admin, "run", "start", "demo", "work", "--", "sh", "-ec",
		"mkdir $(seq 1001); bailey step long -- true "+strings.Repeat("word ", 1000)).ID
	ask("run", "wait", "demo", run).OK()
	waiting := rig.JSON[api.Run](m.Admin, "run", "start", "demo", "waiting", "--", "bailey", "wait", "never").ID
	for range 21 {
		must(must(client.NewSession()).Output("run send demo " + waiting + " other"))
	}

	addEmptyCommits(t, c, 2001)
	c.Git("push", "origin", "HEAD:long").OK()
	m.Indexed("demo")

	for _, row := range []struct{ limit, command, notice string }{
		{"files that may be renames", "code diff demo " + renames, "too many or too large to compare"},
		{"a line of a diff", "code diff demo " + wide, "[7 more bytes on that line]"},
		{"a commit's subject", "code log demo --limit 1", "subj…"},
		{"indexed commits of a revision", "memory related demo place:long --depth 1", "only the latest 2000 commits"},
		{"episodes that are searched for a line", "memory why demo README.md:1", "only the latest 200 episodes"},
		{"the patch in push show", "push show demo " + push, "The diff is cut here. `push diff`"},
		{"the patch of a commit that a finding names", "push show demo " + push + " --json", "The diff is cut here. `push changes --commit`"},
		{"commits in push show", "push show demo " + push + " --json", `"commit_count":52`},
		{"empty folders of a step", "run logs demo " + run, "restores only 1000 of the empty folders"},
		{"a step's command", "run show demo " + run + " --json", `..."]`},
	} {
		answer := ask(strings.Fields(row.command)...)
		if said := answer.OK() + answer.Stderr; !strings.Contains(said, row.notice) {
			t.Errorf("%s: `%s` does not say %q. It ends:\n%s", row.limit, row.command, row.notice, said[max(0, len(said)-600):])
		}
	}

	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	defer browser.CloseIdleConnections()
	must(browser.PostForm(ask("login").OK(), nil)).Body.Close() //nolint:bodyclose // it is closed, which the linter cannot see through a generic function
	for path, notice := range map[string]string{
		"tree/main/large.txt": "Only the start is shown",
		"pushes/" + push:      "There are more:",
		"runs/" + waiting:     "the latest of them",
	} {
		page := must(browser.Get("http://" + m.HTTP + "/demo/-/" + path)) //nolint:bodyclose // it is closed, which the linter cannot see through a generic function
		if !strings.Contains(string(must(io.ReadAll(page.Body))), notice) {
			t.Errorf("%s (%s) does not say %q", path, page.Status, notice)
		}
		page.Body.Close()
	}
}
