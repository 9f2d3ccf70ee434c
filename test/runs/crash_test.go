package runs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Each step counts its executions in the home, which no replay resets, and is slow enough to be cut off halfway.
const fiveSteps = `for n in 1 2 3 4 5; do
	echo "before $n" >> between.txt
	bailey step "s$n" -- sh -c "echo $n >> ~/ran; echo half $n >> all.txt; sleep 0.1; mkdir d$n; cp all.txt d$n; echo done $n"
done`

func TestAKilledServerEndsWithTheSameTreeAndRepeatsNoRecordedStep(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"README.md": "demo\n"})
	calm := await(t, f, start(f.Admin, "calm", fiveSteps), "succeeded")

	id := start(f.Admin, "stormy", fiveSteps)
	executions := func(run api.Run, step string) int {
		files, _ := filepath.Glob(filepath.Join(f.Caches(), "*/places", run.PlaceID, "home/ran"))
		ran, _ := os.ReadFile(strings.Join(files, ""))
		return strings.Count(string(ran), step[1:])
	}
	recorded, counts := map[string]string{}, map[string]int{}
	random := rand.New(rand.NewPCG(1, 2))
	for kills := range 6 {
		var run api.Run
		rig.Eventually(t, "the run gets further", func() bool {
			run = rig.JSON[api.Run](f.Admin, "run", "show", "demo", id)
			return len(run.Steps) >= kills || !run.Ended.IsZero()
		})
		for _, step := range run.Steps {
			if recorded[step.Name] == "" {
				recorded[step.Name], counts[step.Name] = step.Commit, executions(run, step.Name)
			}
		}
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond) // only to vary the moment
		f.Kill()
		f.Start()
	}
	stormy := await(t, f, id, "succeeded")
	for _, step := range stormy.Steps {
		if now := executions(stormy, step.Name); step.Commit != recorded[step.Name] || now != counts[step.Name] || now == 0 {
			t.Errorf("%s was recorded as %s after %d executions, and is now %s after %d", step.Name, recorded[step.Name], counts[step.Name], step.Commit, now)
		}
	}
	clone.Git("fetch", "origin").OK()
	if diff := clone.Git("diff", calm.Commit, "origin/stormy").OK(); diff != "" || len(stormy.Steps) != 5 {
		t.Errorf("after %d steps the trees differ:\n%s", len(stormy.Steps), diff)
	}
	if commits := clone.Git("rev-list", "--count", "origin/main..origin/stormy").OK(); commits != "1" {
		t.Errorf("the result has %s commits", commits)
	}
	if log, want := f.Admin.Run("run", "logs", "demo", id).OK(), f.Admin.Run("run", "logs", "demo", calm.ID).OK(); log != want {
		t.Errorf("the log is\n%s\nand not\n%s", log, want)
	}
	f.Check("demo")
}

func TestAKilledServerRepeatsNoWriteAndDeliversOnce(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	clone := f.Seed("demo", rig.Files{"README.md": "demo\n"})
	task := rig.JSON[api.Task](f.Admin, "task", "open", "demo", "Count").ID
	// Writes side by side queue for their records, so a kill is likely to part one from its record.
	const rounds = 4
	id := start(f.Admin, "writes", fmt.Sprintf(`for n in $(seq %d); do
		bailey place comment demo writes "place $n" & bailey task comment demo %s "task $n" & bailey memory add demo "episode $n" &
		bailey task open demo "opened $n" & bailey place request-changes demo writes "changes $n" & bailey run send demo $BAILEY_RUN note "sent $n" &
		echo "{\"text\": \"imported $n\"}" | bailey memory import demo & wait
	done > /dev/null; touch done`, rounds, task))
	repos, _ := filepath.Glob(filepath.Join(f.Data, "repos/*"))
	killAfter := func(kind string) {
		rig.Eventually(t, "the ledger has "+kind, func() bool {
			kinds := rig.Run(t, f.Admin.Command(repos[0], "git", "log", "-3", "--format=%B", "refs/bailey/ledger")).Stdout
			return strings.Contains(kinds, kind) || strings.Contains(kinds, `"run-end"`)
		})
		f.Kill()
		f.Start()
	}
	for _, kind := range []string{"comment", "task-open", "memory", "run-state"} {
		killAfter(kind)
	}
	run := await(t, f, id, "succeeded")
	f.Indexed("demo")
	clone.Git("fetch", "origin", "refs/bailey/runs/"+id).OK()
	show := func(words ...string) string { return f.Admin.Run(append(words, "--json")...).OK() }
	place, episodes := show("place", "show", "demo", "writes"), show("memory", "list", "demo")
	for text, all := range map[string]string{"place": place, "changes": place, "episode": episodes, "imported": episodes,
		"task": show("task", "show", "demo", task), "opened": show("task", "list", "demo"), "sent": clone.Git("log", "--format=%B", "FETCH_HEAD").OK()} {
		for n := 1; n <= rounds; n++ {
			if count := strings.Count(all, fmt.Sprintf(`"%s %d"`, text, n)); count != 1 {
				t.Errorf("%s %d was written %d times", text, n, count)
			}
		}
	}
	clone.Git("fetch", "origin").OK()
	if commits := clone.Git("rev-list", "origin/main..origin/writes").OK(); commits != run.Commit {
		t.Errorf("the result is %s, and the Place has %s", run.Commit, commits)
	}
}

func TestATimerSurvivesARestartAndWorkspacesComeBack(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	id := start(f.Admin, "nap", "bailey step write -- touch kept; bailey wait go; bailey sleep 1s; test -e kept")
	await(t, f, id, "sleeping")
	f.Stop()
	if err := os.RemoveAll(filepath.Join(f.Data, "runs")); err != nil {
		t.Fatal(err)
	}
	f.Start()
	f.Admin.Run("run", "send", "demo", id, "go").OK()
	rig.Eventually(t, "the sleep is recorded", func() bool { return len(rig.JSON[api.Run](f.Admin, "run", "show", "demo", id).Timeline) == 3 })
	f.Kill()
	f.Start()
	// Nothing asks the forge for anything, so it must wake the run by itself.
	rig.Eventually(t, "the Place moves", func() bool {
		repos, _ := filepath.Glob(filepath.Join(f.Data, "repos/*"))
		return rig.Run(t, f.Admin.Command(repos[0], "git", "cat-file", "-e", "nap:kept")).Status == 0
	})
}
