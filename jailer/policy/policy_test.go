package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func ruleWith(t *testing.T, key, value string) *Rule {
	t.Helper()
	return &mustParse(t, fmt.Sprintf("rules: [{name: a, %s: %q}]", key, value)).Rules[0]
}

// expect takes names separated by spaces.
func expect(t *testing.T, pattern string, matches func(string) bool, covered, spared string) {
	t.Helper()
	for names, want := range map[string]bool{covered: true, spared: false} {
		for name := range strings.FieldsSeq(names) {
			if matches(name) != want {
				t.Errorf("%s on %s: want %v", pattern, name, want)
			}
		}
	}
}

func TestARulesPathsAreReadWidely(t *testing.T) {
	for pattern, c := range map[string][2]string{
		"vendor":         {"vendor vendor/a/b web/Vendor/a", "vendors/a my-vendor"},
		"vendor/":        {"vendor vendor/a web/vendor/a", "vendors/a"},
		"vendor/**":      {"vendor vendor/a/b VENDOR/.a", "web/vendor/a vendors"},
		"/vendor/**":     {"vendor/a", "web/vendor/a"},
		"./vendor":       {"vendor vendor/a", "web/vendor/a"},
		"vendor/*":       {"vendor/a vendor/a/b", "web/a"},
		"*.pem":          {"a.pem .pem a/b/C.PEM", "a.pem.txt"},
		"/*.pem":         {"a.pem", "a/b.pem"},
		"src/**.go":      {"src/a.go src/a/b.go", "a.go"},
		"**":             {"a a/.b", ""},
		"*.{c,h}":        {"a.c b/a.h", "a.o"},
		"app/[id]/*.tsx": {"app/[id]/a.tsx app/i/a.tsx", "app/x/a.tsx"},
		"café/**":        {"cafe\u0301/a CAFÉ/a", "cafe/a"},
	} {
		expect(t, pattern, ruleWith(t, "paths", pattern).MatchesPath, c[0], c[1])
	}
}

func TestPermissionsAreReadNarrowly(t *testing.T) {
	for pattern, c := range map[string][2]string{
		"docs/**": {"docs/a docs/a/b", "docs Docs/a web/docs/a"},
		"./docs/": {"docs/a/b", "docs web/docs/a"},
		"docs":    {"docs docs/a", "web/docs/a docs2"},
		"docs/*":  {"docs/a", "docs/a/b"},
		"*.md":    {"a.md", "a.MD a/b.md a.md/run.sh"},
		"**/*.md": {"a.md a/b.md", "a.md/run.sh"},
	} {
		p := mustParse(t, fmt.Sprintf("secrets: {allow_paths: [%q]}", pattern))
		expect(t, pattern, p.AllowsSecretsIn, c[0], c[1])
		expect(t, pattern, p.AutoPromotes, "", c[0])
		expect(t, pattern, mustParse(t, fmt.Sprintf("promotion: {auto_paths: [%q]}", pattern)).AutoPromotes, c[0], c[1])
	}
}

func TestProtectedBranches(t *testing.T) {
	for pattern, c := range map[string][2]string{
		"release/*":         {"release/1 Release/1/x release", "releases main x/release/1"},
		"refs/heads/stable": {"stable stable/x", "stable2 x/stable"},
		"team/*/live":       {"team team/a team/a/live", "team/a/draft"},
		"*/live":            {"a/live", "fix-login"},
		"v1.10":             {"v1.10", "v1.1"},
	} {
		expect(t, pattern, mustParse(t, fmt.Sprintf("protected: [%q]", pattern)).Protects, c[0], c[1])
	}
}

func TestWhatAPatternPermitsItWouldAlsoForbid(t *testing.T) {
	joined := func(segments ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(segments), 1, 3), func(s []string) string { return strings.Join(s, "/") })
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := joined("a", "B", "*", "**", "*.c", "{a,B}", "?", ".", "").Draw(t, "pattern")
		narrow, narrowErr := narrowGlobs(pattern)
		wide, wideErr := wideGlobs(pattern)
		if (narrowErr == nil) != (wideErr == nil) {
			t.Fatalf("%v, but %v", narrowErr, wideErr)
		}
		for _, path := range rapid.SliceOfN(joined("a", "B", "a.c"), 20, 20).Draw(t, "paths") {
			if narrow.match(path) && !wide.matchFolded(strings.ToUpper(path)) {
				t.Fatalf("%q permits %s, which %q does not forbid", narrow, path, wide)
			}
		}
	})
}

func TestWhomARuleAppliesTo(t *testing.T) {
	for actors, c := range map[string][2]string{
		"agents":   {"agent1 agent2", "admin"},
		"Human":    {"admin", "agent1"},
		"everyone": {"admin agent1", ""},
		"Agent1":   {"agent1", "agent2 admin"},
		"admin":    {"admin", "agent1"},
	} {
		rule := ruleWith(t, "actors", actors)
		expect(t, actors, func(name string) bool {
			return rule.AppliesTo(Actor{Name: name, Owner: "admin", Agent: name != "admin"})
		}, c[0], c[1])
	}
}

func TestABareRuleAlwaysFires(t *testing.T) {
	rule := ruleWith(t, "message", "No.")
	if holds, err := rule.Holds(t.Context(), Facts{}); !holds || err != nil || !rule.AppliesTo(Actor{}) || rule.HasPaths() || rule.HasCondition() || rule.Hold {
		t.Errorf("got %v, %v for %+v", holds, err, rule)
	}
}

func TestConditionsSeeEachFact(t *testing.T) {
	facts := Facts{Actor{"agent1", "admin", true}, "refs/heads/fix", "fix", []string{"a.go", "b.sql"}, 1, 2, 3, 4, true}
	for _, when := range []string{
		`actor == "agent1"`, `owner == "admin"`, `actor_kind == "agent"`, `ref.startsWith("refs/heads/")`, `branch.matches("^f.x$")`,
		`paths.exists(p, p.endsWith(".sql"))`, "commits == 1", "files_changed == 2", "lines_added == 3", "lines_deleted > 3.5", "forced",
		`actor_kind != "human"`, `ref in ["refs/heads/fix"]`,
	} {
		rule := ruleWith(t, "when", when)
		if holds, err := rule.Holds(t.Context(), facts); !holds || err != nil {
			t.Errorf("%s: got %v, %v", when, holds, err)
		}
		if holds, err := rule.Holds(t.Context(), Facts{}); holds || err != nil {
			t.Errorf("%s without facts: got %v, %v", when, holds, err)
		}
	}
}

func TestAConditionCanLookAtEveryPathButNotEveryPair(t *testing.T) {
	facts := Facts{Paths: slices.Repeat([]string{"internal/server/handler.go"}, 100_000)}
	for _, when := range []string{`paths.exists(p, p.endsWith(".sql"))`, `paths.exists(p, size(paths) == 1)`, `size(paths.filter(p, p != "")) == 1`} {
		if holds, err := ruleWith(t, "when", when).Holds(t.Context(), facts); holds || err != nil {
			t.Errorf("%s: got %v, %v", when, holds, err)
		}
	}
	if _, err := ruleWith(t, "when", "paths.all(a, paths.all(b, a == b))").Holds(t.Context(), facts); err == nil || !strings.Contains(err.Error(), "cost limit") {
		t.Errorf("got %v", err)
	}
}

func TestAConditionThatCannotBeEvaluatedIsAnError(t *testing.T) {
	rule := ruleWith(t, "when", "lines_deleted / lines_added > 2")
	if _, err := rule.Holds(t.Context(), Facts{}); err == nil || !strings.Contains(err.Error(), "rule a failed: division by zero") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rule.Holds(ctx, Facts{LinesAdded: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
