package roles

import (
	"encoding/json"
	"maps"
	"slices"
)

func init() {
	keepers := []string{admin, maintainer, writer, agent}
	finished := func(more ...string) func(*world, string) []string {
		return func(w *world, _ string) []string { return slices.Concat([]string{"demo", w.finishedRun()}, more) }
	}
	maps.Copy(rows, map[string]row{
		"run start": {allowed: writers, args: func(w *world, _ string) []string { return []string{"demo", w.fresh("run"), "--", "true"} }},
		"run fork": {allowed: writers, args: func(w *world, _ string) []string {
			return []string{"demo", w.finishedRun(), w.fresh("run"), "--after", "greet"}
		}},
		"run send":   {allowed: keepers, args: func(w *world, _ string) []string { return append(sleepingRun(w, ""), "go") }},
		"run cancel": {allowed: keepers, args: sleepingRun},
		"run retry": {allowed: keepers, args: func(w *world, _ string) []string {
			run := sleepingRun(w, "")
			w.must(agent, append([]string{"run", "cancel"}, run...)...)
			return run
		}},
		"run list":   {allowed: readers, args: fixed("demo")},
		"run show":   {allowed: readers, args: finished()},
		"run wait":   {allowed: readers, args: finished()},
		"run logs":   {allowed: readers, args: finished()},
		"run diff":   {allowed: readers, args: finished()},
		"run files":  {allowed: readers, args: finished()},
		"run output": {allowed: readers, args: finished("greet")},
		"run file":   {allowed: readers, args: finished("README.md")},
	})
}

var finishedRuns = map[*world]string{}

func (w *world) finishedRun() string {
	if finishedRuns[w] == "" {
		finishedRuns[w] = w.runID("--wait", "--", "bailey", "step", "greet", "--", "echo", "hello")
	}
	return finishedRuns[w]
}

func sleepingRun(w *world, _ string) []string {
	return []string{"demo", w.runID("--", "bailey", "wait", "go")}
}

func (w *world) runID(words ...string) string {
	var run struct{ ID string }
	out, said, _ := w.try(agent, "", append([]string{"--json", "run", "start", "demo", w.fresh("run")}, words...)...)
	if err := json.Unmarshal([]byte(out), &run); err != nil {
		w.t.Fatalf("no run started: %s", said)
	}
	return run.ID
}
