package triggers

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestEveryCommandOfTheSkillWorksAsWritten(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	trunk := f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	rig.Run(t, f.Admin.Command(trunk.Dir, rig.Binary(t), "init")).OK()
	trunk.Commit("Use Bailey", nil)
	trunk.Git("push", "origin", "HEAD:main").OK()
	skill, err := os.ReadFile(filepath.Join(trunk.Dir, ".agents/skills/bailey/SKILL.md"))
	if err != nil {
		t.Fatal(err)
	}
	var outside, inside string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(skill), -1) {
		if !strings.HasPrefix(block[1], "git push") {
			inside += block[1]
		}
		if !strings.HasPrefix(block[1], "bailey sleep") {
			outside += block[1]
		}
	}
	newTask := func() string { return "TASK=" + rig.JSON[api.Task](f.Admin, "task", "open", "demo", "Do it").ID }

	clone := agent.Clone("demo")
	clone.Commit("Work", rig.Files{"work": "done\n"})
	shell := agent.Command(clone.Dir, "sh", "-exc", outside)
	shell.Env = append(shell.Env, newTask(), "BAILEY_REPO=demo", "BAILEY_PLACE=laptop", "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
	if out := rig.Run(t, shell).OK(); !strings.Contains(out, "comment by agent-1: laptop") {
		t.Errorf("the commands printed:\n%s", out)
	}

	run := rig.JSON[api.Run](agent, "run", "start", "demo", "sandbox", "--", "env", newTask(), "sh", "-exc", inside)
	agent.Run("run", "send", "demo", run.ID, "review", "Go on.").OK()
	if result := agent.Run("run", "wait", "demo", run.ID); result.Status != 0 {
		t.Errorf("%s%s", result.Stderr, agent.Run("run", "logs", "demo", run.ID).Stdout)
	}
}
