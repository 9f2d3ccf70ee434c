package triggers

import (
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
	"pgregory.net/rapid"
)

const sample = `triggers:
  - name: work
    on: [task-assigned, comment, check-failed, push]
    branches: ["release/*"]
    peers: lab
    as: agent-1
    run: |
      make
      make test
  - {name: nightly, on: [schedule, push], cron: "0 3 * * *", as: agent-1, harness: pi, model: m/id, prompt: Tidy up.}
`

func parsed(t rapid.TB, file string) []Trigger {
	all, mistakes := parse([]byte(file))
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	return all
}

func TestConsentSurvivesReformattingTheFile(t *testing.T) {
	want := parsed(t, sample)[0].Digest()
	changes := [][2]string{{"triggers:\n", "# Ours\n\nTriggers:\n"}, {"agent-1", "Agent-1"}, {"task-assigned", "Task_Assigned"}, {"peers: lab", "peers: ['lab']"}}
	rapid.Check(t, func(t *rapid.T) {
		file := sample
		for _, change := range append(changes, [2]string{"\n", "\r\n"}) {
			if rapid.Bool().Draw(t, change[1]) {
				file = strings.ReplaceAll(file, change[0], change[1])
			}
		}
		if got := parsed(t, rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark")+file)[0].Digest(); got != want {
			t.Fatalf("%q has another digest", file)
		}
	})
	for _, change := range [][2]string{{"make test", "make all"}, {"lab", "other"}, {"release/*", "**"}, {"peers:", "per_hour: 999\n    peers:"}} {
		if parsed(t, strings.Replace(sample, change[0], change[1], 1))[0].Digest() == want {
			t.Errorf("%q keeps the digest", change[1])
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for keys, want := range map[string]string{
		"on: push":                                   "line 2: a trigger needs a run, harness or wake key",
		"on: []|run: x":                              "line 4: on needs an event",
		"on: push, comment|run: x":                   "line 4: an item of on holds a comma",
		"on: push|rum: x":                            "line 5: unknown key \"rum\" in a trigger; did you mean run?",
		"on: comment|run: x|branches: main":          "line 6: branches needs a pattern, and push",
		"on: push|run: x|branches: *":                "line 6: ",
		"on: schedule|run: x":                        "line 4: a schedule needs a cron key",
		"on: schedule|run: x|cron: 0 3 * *":          "line 6: cron must be minute",
		"on: schedule|run: x|cron: TZ=UTC":           "line 6: cron must be minute",
		"on: schedule|run: x|cron: '@every -1h'":     "line 6: cron must be minute",
		"on: schedule|run: x|cron: 0 0 30 2 *":       "line 6: cron names a day that never comes",
		"on: schedule|run: x|cron: TZ=No/Way @daily": "line 6: cron names a time zone",
		"on: push|harness: pi":                       "line 5: harness needs a prompt and a model key",
		"on: push|harness: pi|prompt: x|model: m":    "line 7: model needs the form NAME/MODEL_ID",
		"on: push|run: x|budget: 5":                  "line 6: budget needs a model key",
		"on: push|run: x|max_depth: 0":               "line 6: max_depth must be a whole number from 1 to 50",
	} {
		all, mistakes := parse([]byte("triggers:\n  - name: t\n    as: a\n    " + strings.ReplaceAll(keys, "|", "\n    ")))
		if all != nil || !strings.Contains(mistakes.Error(), want) {
			t.Errorf("%s: got %q, want %q", keys, mistakes, want)
		}
	}
}

func TestATriggerMatchesOnlyItsOwnEvents(t *testing.T) {
	all := parsed(t, sample)
	run := refs.Actor{Name: "agent-1", Run: "r"}
	for _, c := range []struct {
		event events.Event
		fires string
	}{
		{events.Event{Kind: events.Push, Ref: "refs/heads/main"}, "nightly"},
		{events.Event{Kind: events.Push, Ref: "refs/tags/main"}, ""},
		{events.Event{Kind: events.Push, Ref: "refs/heads/release/1"}, "work"},
		{events.Event{Kind: events.Push, Ref: "refs/heads/release/1", Peer: "Lab"}, "work"},
		{events.Event{Kind: events.Push, Ref: "refs/heads/release/1", Peer: "other"}, ""},
		{events.Event{Kind: events.Push, Ref: "refs/heads/main", Peer: "lab"}, ""},
		{events.Event{Kind: events.Comment, Owner: "Agent-1"}, "work"},
		{events.Event{Kind: events.Comment, Owner: "agent-2"}, ""},
		{events.Event{Kind: events.Comment, Owner: "agent-1", Actor: "agent-1", Origin: run}, ""},
		{events.Event{Kind: events.CheckFailed, Owner: "agent-1", Actor: "bailey", Origin: run}, "work"},
		{events.Event{Kind: events.Push, Ref: refs.Heads + "main", Actor: "bailey", Origin: run}, ""},
		{events.Event{Kind: events.Push, Ref: refs.Heads + "main", Actor: "bailey", Origin: refs.Actor{Name: "agent-2", Agent: true}}, "nightly"},
		{events.Event{Kind: events.TaskAssigned, Assignee: "agent-2"}, ""},
		{events.Event{Kind: events.Schedule, Trigger: "nightly"}, "nightly"},
		{events.Event{Kind: events.Schedule, Trigger: "other"}, ""},
	} {
		for _, trigger := range all {
			if got := trigger.matches(c.event, "main"); got != (trigger.Name == c.fires) {
				t.Errorf("%s fires for %+v: %v", trigger.Name, c.event, got)
			}
		}
	}
}

func TestSchedulesAreInUTC(t *testing.T) {
	ticked := time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	if next := (armed{Trigger: parsed(t, sample)[1], progress: &progress{Ticked: ticked}}).nextTick(); !next.Equal(time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)) {
		t.Errorf("the next tick is at %v", next)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("triggers: [{name: a, on: schedule, cron: 'CRON_TZ=UTC @every 1h', as: b, wake: c}]"))
	f.Fuzz(func(t *testing.T, saved []byte) {
		all, _ := parse(saved)
		for _, trigger := range all {
			if refs.CheckName(refs.Hidden+trigger.Name) != nil ||
				trigger.As == "" || len(trigger.On) == 0 || !trigger.starts() && trigger.Wake == "" {
				t.Fatalf("accepted %+v", trigger)
			}
		}
	})
}
