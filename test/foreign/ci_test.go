package foreign

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const reportedPolicy = "promotion: {checks: [{name: ci, reporter: ci-bot, paths: ['*.txt']}]}\n"

// ci is a CI system that knows only the manual: a token, two routes and git. It fails a commit that has broken.txt.
type ci struct {
	t              *testing.T
	address, token string
}

func (c ci) send(method, path, body string) (status int, answer string) {
	request, _ := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.address+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	read, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(read)
}

func (c ci) work() {
	var waiting []struct{ Name, Commit, Ref string }
	if _, answer := c.send(http.MethodPost, "/api/v1/check/list", `{"repo": "demo"}`); json.Unmarshal([]byte(answer), &waiting) != nil {
		c.t.Fatalf("check list says %s", answer)
	}
	for _, check := range waiting {
		dir := c.t.TempDir()
		git := func(args ...string) error { return exec.Command("git", append([]string{"-C", dir}, args...)...).Run() }
		if git("init") != nil || git("fetch", "http://ci:"+c.token+"@"+c.address+"/demo.git", check.Ref) != nil {
			continue // it was withdrawn meanwhile
		}
		state := "passed"
		if git("cat-file", "-e", check.Commit+":broken.txt") == nil {
			state = "failed"
		}
		report := `{"repo": "demo", "commit": "` + check.Commit + `", "name": "` + check.Name + `", "state": "` + state + `", "summary": "\u001b[31mFAIL\u001b[0m <it>"}`
		if status, answer := c.send(http.MethodPost, "/api/v1/check/report", report); status != http.StatusOK && status != http.StatusConflict {
			c.t.Fatalf("check report says %d %s", status, answer)
		}
	}
}

func TestAnOutsideCIGatesAPromotion(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	url, dir := host.Create("public", "main")
	agent, bot := f.Admin.Agent("agent"), f.Admin.Agent("ci-bot")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": reportedPolicy}, agent, bot)
	f.Admin.Run("repo", "mirror", "demo", url, "--token", password, "--checks", "queued").OK()
	system := ci{t, f.HTTP, rig.JSON[struct{ Token string }](f.Admin, "token", "create", "ci", "--as", "ci-bot").Token}
	show := func(name string) api.PlaceDetail {
		return rig.JSON[api.PlaceDetail](f.Admin, "place", "show", "demo", name)
	}
	propose := func(who *rig.Actor, name, file string) {
		c := who.Clone("demo")
		c.Commit(name, rig.Files{file: "text\n"})
		c.Git("push", "origin", "HEAD:"+name).OK()
	}
	awaited := func(name string, queued bool) (found api.CheckRequest) {
		rig.Eventually(t, "a report is wanted on "+name, func() bool {
			return slices.ContainsFunc(rig.JSON[[]api.CheckRequest](bot, "check", "list", "demo"), func(r api.CheckRequest) bool {
				found = r
				return r.Queued == queued && slices.Contains(r.Places, name)
			})
		})
		return found
	}

	propose(agent, "good", "good.txt")
	first := awaited("good", false)
	if p := show("good"); p.CheckState != "waiting" || p.Checks[0].State != "waiting" {
		t.Errorf("its checks are %s: %+v", p.CheckState, p.Checks)
	}
	if events := f.Admin.Run("events", "demo", "--json").OK(); !strings.Contains(events, "check-requested") || !strings.Contains(events, first.Ref) {
		t.Errorf("the events are %s", events)
	}
	f.Admin.Run("check", "report", "demo", first.Commit, "ci", "passed").Refused("only ci-bot")
	bot.Run("check", "report", "demo", show("good").Head, "ci", "passed").Refused("does not wait")
	bot.Run("check", "report", "demo", first.Commit, "other", "passed").Refused("no check named")
	bot.Run("check", "report", "demo", first.Commit, "ci", "passed", "--url", "ftp://example.com").Refused("--url")

	// The mirror carries the commit only while a promotion waits for it, and a crash loses no request.
	f.Admin.Run("place", "promote", "demo", "good", "--no-wait").OK()
	awaited("good", true)
	f.Kill()
	f.Start()
	system.address = f.HTTP
	queued := awaited("good", true)
	rig.Eventually(t, "the mirror has only the queued commit", func() bool {
		has := host.Refs(dir)
		return len(has) == 2 && has["bailey-checks/"+queued.Commit] == queued.Commit
	})
	rig.Eventually(t, "it lands", func() bool { system.work(); return show("good").State == "promoted" })
	rig.Eventually(t, "the mirror's branch goes", func() bool { return len(host.Refs(dir)) == 1 })

	propose(agent, "bad", "broken.txt")
	rig.Eventually(t, "it fails", func() bool { system.work(); return show("bad").CheckState == "failed" })
	f.Admin.Run("place", "promote", "demo", "bad").Refused("ci-bot reported a failure")
	if log := agent.Run("check", "logs", "demo", "bad", "ci", "--follow").OK(); !strings.Contains(log, "<it>") {
		t.Errorf("its output is %q", log)
	}
	f.Admin.Run("repo", "edit", "demo", "--public").OK()
	if _, page := system.send(http.MethodGet, "/demo/-/check?place=bad&name=ci", ""); !strings.Contains(page, `autofocus><span class="red">FAIL</span> &lt;it&gt;`) {
		t.Errorf("its page is %s", page)
	}

	propose(agent, "prose", "notes.md")
	f.Admin.Run("place", "promote", "demo", "prose").OK()
	if checks := show("prose").Checks; len(checks) != 1 || checks[0].State != "skipped" {
		t.Errorf("its checks are %+v", checks)
	}

	propose(bot, "own", "own.txt")
	own := awaited("own", false)
	bot.Run("check", "report", "demo", own.Commit, "ci", "passed").Refused("cannot report")
	all := f.Admin.Run("repo", "mirror", "demo", url, "--token", password, "--checks", "all")
	if all.OK(); !strings.Contains(all.Stderr, "unreviewed code") || host.Refs(dir)["bailey-checks/"+own.Commit] == "" {
		t.Errorf("it says %q, and the mirror has %v", all.Stderr, host.Refs(dir))
	}
	f.Admin.Run("place", "discard", "demo", "own").OK()
	rig.Eventually(t, "the mirror's branch goes", func() bool { return len(host.Refs(dir)) == 1 })
	f.Check("demo")
}

func TestAMaintainerIsToldThatWorkflowsDoNotRun(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo").OK()
	clone := f.Admin.Clone("demo")
	clone.Commit("Start", rig.Files{".github/workflows/test.yml": "on: push\n"})
	if said := clone.Git("push", "origin", "HEAD:main").Stderr; !strings.Contains(said, "Bailey does not run them") {
		t.Errorf("the import says %q", said)
	}
	if said := f.Admin.Run("repo", "show", "demo").Stderr; !strings.Contains(said, "Bailey does not run them") {
		t.Errorf("it says %q", said)
	}
}

func TestAPurgeAndAFollowerCopeWithACheckThatWaits(t *testing.T) {
	t.Parallel()
	f, follower := rig.Start(t), rig.Start(t)
	bot := f.Admin.Agent("ci-bot")
	c := f.Seed("demo", rig.Files{".bailey/policy.yaml": reportedPolicy}, bot)
	awaited := func(old string) (commit string) {
		rig.Eventually(t, "a new report is wanted", func() bool {
			for _, r := range rig.JSON[[]api.CheckRequest](bot, "check", "list", "demo") {
				commit = r.Commit
			}
			return commit != "" && commit != old
		})
		return commit
	}
	c.Commit("Work", rig.Files{"a.txt": "correct-horse-battery\n"})
	c.Git("push", "origin", "HEAD:work").OK()
	before := awaited("")
	f.Admin.Run("repo", "purge", "demo", "--secret", "correct-horse-battery", "--yes").OK()
	bot.Run("check", "report", "demo", awaited(before), "ci", "passed").OK()
	f.Admin.Clone("demo").Git("fetch", "origin", before).Refused()

	f.Introduce("follower", follower)
	follower.Introduce("home", f)
	f.Admin.Run("repo", "share", "demo", "follower", "reader").OK()
	follower.Admin.Run("repo", "follow", "home", "demo").OK()
	follower.Admin.Run("check", "report", "demo", before, "ci", "passed").Refused("home")
	follower.Admin.Run("events", "demo").OK()
	f.Check("demo")
}
