package triggers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/yamlfile"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/robfig/cron/v3"
)

// Path is where the trunk keeps its triggers.
const Path = ".bailey/triggers.yaml"

const (
	fileVersion    = 1
	maxTriggers    = 100
	maxPattern     = 200
	defaultPerHour = 100
	maxPerHour     = 1000
	defaultDepth   = 5
	maxDepth       = 50
	maxBudget      = 1 << 40
)

// File has the Jailer refuse a push that breaks the triggers.
var File = jailer.File{Path: Path, Checker: "bailey triggers check", Check: func(saved []byte) policy.Mistakes {
	_, mistakes := parse(saved)
	return mistakes
}}

// parse reads a file as an editor saved it. With mistakes, it has no triggers.
func parse(saved []byte) (all []Trigger, mistakes policy.Mistakes) {
	mistakes = yamlfile.Read(saved, "the file", func(r *yamlfile.Reader, v yamlfile.Value) {
		taken := map[string]int{}
		r.Mapping(v, yamlfile.Fields{
			"version": yamlfile.Into(r, new(int), yamlfile.Version(fileVersion)),
			"triggers": func(list yamlfile.Value) {
				r.ListUpTo(maxTriggers, list, "a trigger", "triggers", func(v yamlfile.Value) {
					all = append(all, readTrigger(r, v, taken))
				})
			},
		})
	})
	if mistakes != nil {
		return nil, mistakes
	}
	return all, nil
}

func readTrigger(r *yamlfile.Reader, v yamlfile.Value, taken map[string]int) Trigger {
	t := Trigger{PerHour: defaultPerHour, MaxDepth: defaultDepth}
	seen := r.Mapping(v, yamlfile.Fields{
		"name":     r.UniqueName(&t.Name, taken, parseName),
		"on":       yamlfile.Each(r, &t.On, listed(oneOf(Kinds()...))),
		"branches": yamlfile.Each(r, &t.Branches, listed(parsePattern)),
		"tags":     yamlfile.Each(r, &t.Tags, listed(parsePattern)),
		"peers":    yamlfile.Each(r, &t.Peers, listed(parseAccount)),
		"cron": yamlfile.Into(r, &t.Cron, func(typed string) (_ string, err error) {
			t.schedule, err = parseCron(typed)
			return typed, err
		}),
		"as":        yamlfile.Into(r, &t.As, parseAccount),
		"wake":      yamlfile.Into(r, &t.Wake, parseEventName),
		"run":       yamlfile.Into(r, &t.Run, yamlfile.AsTyped),
		"harness":   yamlfile.Into(r, &t.Harness, oneOf(append(harness.Names(), harness.ACP)...)),
		"prompt":    yamlfile.Into(r, &t.Prompt, yamlfile.AsTyped),
		"model":     yamlfile.Into(r, &t.Model, parseModel),
		"budget":    yamlfile.Into(r, &t.Budget, upTo(maxBudget)),
		"timeout":   yamlfile.Into(r, &t.Timeout, parseTimeout),
		"per_hour":  yamlfile.Into(r, &t.PerHour, upTo(maxPerHour)),
		"max_depth": yamlfile.Into(r, &t.MaxDepth, upTo(maxDepth)),
	})
	if r.Require(v, seen, "name", "on", "as"); seen != nil {
		t.checkKeys(r, v, seen)
	}
	return t
}

// checkKeys refuses keys that are each right, and wrong together. seen has the line of each.
func (t Trigger) checkKeys(r *yamlfile.Reader, v yamlfile.Value, seen map[string]int) {
	has := func(key string) bool { return seen[key] != 0 }
	starts, pushes := has("run") || has("harness"), slices.Contains(t.On, events.Push)
	if !starts && !has("wake") {
		r.Refuse(v, "needs a run, harness or wake key")
	}
	if slices.Contains(t.On, events.Schedule) && !has("cron") {
		r.Fail(seen["on"], `a schedule needs a cron key, such as cron: "0 3 * * *"`)
	}
	for _, rule := range []struct {
		key   string
		holds bool
		needs string
	}{
		{"on", len(t.On) > 0 || r.Failed(), "an event"},
		{"branches", pushes && (len(t.Branches) > 0 || r.Failed()), "a pattern, and push among the events of on"},
		{"tags", pushes && (len(t.Tags) > 0 || r.Failed()), "a pattern, and push among the events of on"},
		{"cron", slices.Contains(t.On, events.Schedule), "schedule among the events of on"},
		{"harness", !has("run") || t.Harness == harness.ACP, "to stand without run; a trigger has one or the other"},
		{"harness", has("run") || t.Harness != harness.ACP, "a run key for acp, with the command that starts the agent"},
		{"harness", has("prompt") && has("model"), "a prompt and a model key"},
		{"model", !has("harness") || t.Model == "" || strings.Contains(t.Model, "/"), "the form NAME/MODEL_ID for a harness"},
		{"prompt", has("harness"), "a harness key"},
		{"budget", has("model"), "a model key"},
		{"model", starts, "a run or harness key"},
		{"timeout", starts, "a run or harness key"},
	} {
		if has(rule.key) && !rule.holds {
			r.Fail(seen[rule.key], "%s needs %s", rule.key, rule.needs)
		}
	}
}

// Each parser below turns one scalar into a value. Its error goes on from the key, and never repeats the scalar.

func listed(parse func(string) (string, error)) func(string) ([]string, error) {
	return func(typed string) ([]string, error) {
		item, err := parse(typed)
		return []string{item}, err
	}
}

func oneOf(known ...string) func(string) (string, error) {
	return func(typed string) (string, error) {
		word := strings.ReplaceAll(strings.ToLower(typed), "_", "-")
		if strings.Contains(word, ",") {
			return "", errors.New("holds a comma; write a list as [one, two]")
		}
		if !slices.Contains(known, word) {
			return "", fmt.Errorf("is not known; %s", yamlfile.Suggest(word, known))
		}
		return word, nil
	}
}

func upTo(most int) func(string) (int, error) {
	return func(typed string) (int, error) {
		n, err := strconv.Atoi(strings.ReplaceAll(typed, "_", ""))
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("must be a whole number from 1 to %d", most)
		}
		return n, nil
	}
}

func matching(pattern, wanted string, normalize func(string) string) func(string) (string, error) {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") })
	return func(typed string) (string, error) {
		if word := normalize(typed); compiled().MatchString(word) {
			return word, nil
		}
		return "", errors.New("must be " + wanted)
	}
}

var (
	// A trigger's name goes into refs and URLs.
	parseName      = matching(`[a-z0-9][a-z0-9_-]{0,63}`, "up to 64 letters, digits, - and _", strings.ToLower)
	parseAccount   = matching(`\w[\w.-]{0,99}`, "one name, with no spaces", strings.ToLower)
	parseEventName = matching(`\w[\w.:/-]{0,99}`, "the one word that the run waits for", strings.TrimSpace)
	parseModel     = matching(`([\w.-]+:)?[\w.-]+(/\w[\w.:/@+=-]{0,199})?`, "NAME or NAME/MODEL_ID, where NAME is from `model list`", strings.TrimSpace)
)

func parsePattern(typed string) (string, error) {
	pattern := strings.TrimPrefix(strings.TrimPrefix(typed, "refs/heads/"), "refs/tags/")
	if len(pattern) > maxPattern || strings.ContainsAny(pattern, " ,{!\\") || !doublestar.ValidatePattern(pattern) {
		return "", errors.New(`must be a pattern, such as "main", "release/*" or "**"; write several as [one, two]`)
	}
	return pattern, nil
}

func parseTimeout(typed string) (time.Duration, error) {
	timeout, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(typed, " ", "")))
	if err != nil || timeout <= 0 {
		return 0, errors.New("must be a duration with its unit, such as 90s, 30m or 24h")
	}
	return timeout, nil
}

func parseCron(typed string) (cron.Schedule, error) {
	wrong := errors.New(`must be minute, hour, day, month and weekday (0 to 6), as in "0 3 * * 1-5"; or "@daily", or "@every 2h"`)
	words := strings.Fields(typed)
	if len(words) < 2 && strings.Contains(typed, "=") { // the library panics on a time zone alone
		return nil, wrong
	}
	if len(words) == 2 && words[0] == "@every" { // and takes a negative length for a second
		if every, err := time.ParseDuration(words[1]); err != nil || every < time.Second {
			return nil, wrong
		}
	}
	schedule, err := cron.ParseStandard(strings.Join(words, " "))
	switch {
	case err != nil && strings.Contains(err.Error(), "bad location"):
		return nil, errors.New("names a time zone that this machine does not know; write it like TZ=Europe/Berlin")
	case err != nil:
		return nil, wrong
	case schedule.Next(time.Now().UTC()).IsZero():
		return nil, errors.New("names a day that never comes")
	}
	return schedule, nil
}
