package policy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const example = `# Every key.
protected: ["release/*"]
direct_push: false
max_file_size: 2MB
require_signed: true
secrets:
  allow_paths: ["testdata/**"]
rules:
  - name: no-vendoring
    actors: [agents]  # or names
    paths: ["vendor/**"]
    verdict: discard
    message: Add dependencies to go.mod instead.

  - name: frozen
    verdict: hold
    message: |
      Ask first.
      Then wait.
promotion:
  approvals: 1
  checks:
    - {name: test, run: make test}
    - {name: lint, run: make lint, timeout: 90s}
  auto_paths: ["docs/**"]
network:
  allow: ["Proxy.Example.com", "*.example.org:0443", "[::1]:80", "[2001:DB8::1]", 192.0.2.1]
`

func mustParse(t *testing.T, source string) *Policy {
	t.Helper()
	p, err := Parse([]byte(source))
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	return p
}

func mistakesIn(source string) Mistakes {
	_, err := Parse([]byte(source))
	mistakes, _ := errors.AsType[Mistakes](err)
	return mistakes
}

func TestEveryKeyIsRead(t *testing.T) {
	want := &Policy{
		MaxFileSize: 2_000_000, RequireSigned: true,
		Rules: []Rule{
			{Name: "no-vendoring", Message: "Add dependencies to go.mod instead.", actors: []string{"agents"}, paths: globs{"vendor", "vendor/**"}},
			{Name: "frozen", Message: "Ask first.\nThen wait.", Hold: true},
		},
		Promotion: Promotion{Approvals: 1, Checks: []Check{{Name: "test", Run: "make test", Timeout: 30 * time.Minute}, {Name: "lint", Run: "make lint", Timeout: 90 * time.Second}}, autoPaths: globs{"docs/**/*"}},
		Network:   Network{Allow: []string{"proxy.example.com", "*.example.org:443", "[::1]:80", "2001:db8::1", "192.0.2.1"}},
		protected: globs{"release/*", "release/*/**", "release"}, secretPaths: globs{"testdata/**/*"},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{
		example, utf16, "\ufeff" + example, "---\n" + example + "...\n", "%YAML 1.2\n---\n" + example, "version: 1\n" + example,
		strings.ReplaceAll(example, "\n", "\r\n"), strings.TrimSpace(example), "\t\n" + example + "---\n",
		strings.NewReplacer("hold", "HOLD", "false", "No", "true", "yes", "agents", "Agents", "rules:", "Rules:", "2MB", "2 mb").Replace(example),
	} {
		if got := mustParse(t, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", saved, got, want)
		}
	}
}

func TestAFileThatSaysNothingGivesTheDefaults(t *testing.T) {
	for _, source := range []string{"", "\n\n", "\ufeff", "# soon", "---\n", "---\n# soon\n", "{}", "rules:\nsecrets:\nprotected: []\n"} {
		if got := mustParse(t, source); !reflect.DeepEqual(got, &Policy{DirectPush: true, MaxFileSize: 10_000_000}) {
			t.Errorf("%q: got %+v", source, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for typed, want := range map[string]int64{"10MB": 1e7, "10 mb": 1e7, "10MiB": 10 << 20, "1.5kB": 1500, "4096": 4096, "1_000": 1000, "010": 10} {
		if got := mustParse(t, "max_file_size: "+typed).MaxFileSize; got != want {
			t.Errorf("%s: got %d, want %d", typed, got, want)
		}
	}
}

func TestAnAliasSharesAList(t *testing.T) {
	p := mustParse(t, "rules:\n- {name: a, paths: &locked [x, y]}\n- {name: b, paths: *locked}")
	if !p.Rules[1].MatchesPath("y") {
		t.Errorf("got %+v", p.Rules)
	}
}

func TestAMistakeNamesItsLineAndCause(t *testing.T) {
	const rule = "rules:\n  - name: a\n    "
	bomb := "rules:\n- &r {name: a, paths: [" + strings.Repeat("x,", 2000) + "x]}\n"
	for _, c := range []struct {
		source string
		line   int
		cause  string
	}{
		{"\nprotect: [a]", 2, "did you mean protected?"},
		{"direct-push: no", 1, "did you mean direct_push?"},
		{"secrets:\r\n  # c\r\n\r\n  alow_paths: []", 4, "did you mean allow_paths?"},
		{"colour: red", 1, "use one of direct_push,"},
		{"direct_push: no\nDirect_Push: yes", 2, "already on line 1"},
		{"direct_push: maybe", 1, "true or false"},
		{"direct_push:\nrules: []", 1, "is empty"},
		{"direct_push: [true]", 1, "single value"},
		{"direct_push:false", 1, "space after the colon"},
		{"version: 2", 1, "newer Bailey"},
		{"max_file_size: 1,5MB", 1, "comma"},
		{"max_file_size: 10.000", 1, "must be a size"},
		{"max_file_size: -1", 1, "must be a size"},
		{"max_file_size: 0", 1, "must be a size"},
		{"max_file_size: 99EB", 1, "must be a size"},
		{"protected: [refs/tags/v*]", 1, "must name branches"},
		{"protected: a b", 1, "space"},
		{"rules:\n  name: a", 1, "must be a list"},
		{"rules:\n  - verdict: hold", 2, "needs a name"},
		{"rules:\n  - name: a\n  - name: A", 3, "already used on line 2"},
		{"rules:\n  - name: Secret", 2, "built-in"},
		{rule + "verdict: deny", 3, "hold or discard"},
		{rule + "message: |\n      a\n\n      b\n    verdict: deny", 7, "hold or discard"},
		{rule + "message: a\n      b\n    verdict: deny", 5, "hold or discard"},
		{rule + "actors: agents, humans", 3, "[one, two]"},
		{rule + "paths: []", 3, "is empty"},
		{rule + "paths:\n      - ok\n      - 'a[b'", 5, "not a valid pattern"},
		{rule + "paths:\n      - *.pem", 4, "in quotes"},
		{rule + "paths: [*.pem]", 3, "in quotes"},
		{rule + "paths: [**/x]", 3, "in quotes"},
		{rule + `paths: ['vendor\**']`, 3, "backslash"},
		{rule + "paths: ['!vendor']", 3, "negated"},
		{rule + "paths: [../x]", 3, `".."`},
		{rule + "paths: ['^vendor/.*']", 3, "regular expression"},
		{rule + "paths: [“vendor”]", 3, "curly"},
		{rule + "paths: a, b", 3, "comma"},
		{rule + "paths: ['" + strings.Repeat("{a,b}", 30) + "']", 3, "combinations"},
		{rule + "when: !forced", 3, "in quotes"},
		{rule + "when: lines_delted > 1", 3, "did you mean lines_deleted?"},
		{rule + `when: actor_kind == "agents"`, 3, `it is "agent" or "human"`},
		{rule + `when: forced && "Agent" != actor_kind`, 3, `compares actor_kind with "Agent"`},
		{rule + `when: actor_kind in ["human", "run"]`, 3, `with "run"`},
		{rule + `when: actor_kind in {"bot":1}`, 3, `with "bot"`},
		{rule + `when: ref == "main"`, 3, "refs/heads/main"},
		{rule + "when: commits", 3, "true or false"},
		{rule + "when: commits > '1'", 3, "no matching overload"},
		{rule + "when: forced and true", 3, "near character 8"},
		{rule + "when: branch.matches('(')", 3, "not a valid condition"},
		{rule + "when: " + strings.Repeat("(", 200) + "true" + strings.Repeat(")", 200), 3, "nested"},
		{rule + "when: " + strings.Repeat("forced || ", 300) + "true", 3, "longer than"},
		{rule + "when: size([paths].map(a, a+a)) > 0", 3, "only strings"},
		{rule + "when: size(paths.map(p, paths)) > 0", 3, "only strings"},
		{rule + "when: size({1:dyn(paths)}) > 0", 3, "only strings"},
		{"promotion:\n  approvals: -1", 2, "whole number"},
		{"promotion:\n  checks: [{name: a}]", 2, "needs a run"},
		{"promotion:\n  checks: [{name: a, run: b, timeout: 5}]", 2, "unit"},
		{"network:\n  allow: ['https://example.com']", 2, "no scheme"},
		{"network:\n  allow: ['*']", 2, "must be a host"},
		{"network:\n  allow: ['127.1']", 2, "must be a host"},
		{"network:\n  allow: ['example.com:70000']", 2, "must be a host"},
		{"rules: []\n---\nrules: []", 3, "second YAML document"},
		{"secrets:\n\tallow_paths: []", 2, "tab"},
		{"secrets:\n\u00a0\u00a0allow_paths: []", 2, "no-break space"},
		{"direct_push:\u00a0false", 1, "no-break space"},
		{"\n# caf\xe9", 2, "UTF-8"},
		{"r\x00u\x00", 1, "UTF-8"},
		{"\nprotected: [a", 2, "not valid YAML"},
		{"rules: " + strings.Repeat("[", 200_000), 1, "nested"},
		{strings.Repeat("- ", 100_000), 1, "nested"},
		{"protected: [" + strings.Repeat("a,", 100_000), 1, "tokens"},
		{strings.Repeat("a:\n", 6000), 2001, "2000 keys"},
		{"rules: &a [*a]", 1, "pairs"},
		{bomb + strings.Repeat("- *r\n", 100), 2, "aliases are expanded"},
		{strings.Repeat("#", MaxSize+1), 1, "larger than 256 KiB"},
	} {
		got := mistakesIn(c.source)
		if !slices.ContainsFunc(got, func(m Mistake) bool { return m.Line == c.line && strings.Contains(m.Message, c.cause) }) {
			t.Errorf("%.90q: got %v, want line %d and %q", c.source, got, c.line, c.cause)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	got := mistakesIn("direct_push: 2\nrules:\n  - verdict: no\nmax_file_size: big\n").Error()
	want := "line 1: direct_push must be true or false\nline 3: verdict must be hold or discard\nline 3: a rule needs a name key\nline 4: max_file_size must be"
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAMistakeNeverRepeatsALongWord(t *testing.T) {
	word := "Zq7" + strings.Repeat("x9K", 6)
	for _, form := range []string{
		"%s: 1", "%s", "direct_push: %s", "a: '%s", "a: *%s", "protected: ['[%s']", "%%YAML %s\n---\n", "a: |%s\n",
		"rules: [{name: a, when: %s}]", "rules: [{name: a, when: forced %s}]", "rules: [{name: a, when: ref.%s()}]",
		`rules: [{name: a, when: "ref == '%s'"}]`,
		"rules: [{name: %[1]s}, {name: %[1]s}]", `rules: [{name: a, when: "ref.matches('(%s')"}]`,
	} {
		if got := mistakesIn(fmt.Sprintf(form, word)); got == nil || strings.Contains(got.Error(), word[:8]) {
			t.Errorf("%s: got %v", form, got)
		}
	}
}

// checkOutcome holds for any input: a policy or mistakes, never both, each on one line of the file.
func checkOutcome(saved []byte) error {
	p, err := Parse(saved)
	mistakes, _ := errors.AsType[Mistakes](err)
	if (p == nil) == (len(mistakes) == 0) {
		return fmt.Errorf("got %+v and %w", p, err)
	}
	for _, m := range mistakes {
		if m.Line < 1 || m.Line > len(saved)+1 || m.Message == "" || strings.ContainsFunc(m.Message, func(r rune) bool { return r < ' ' || 0x7f <= r && r < 0xa0 }) {
			return fmt.Errorf("got %#v", m)
		}
	}
	return nil
}

func TestADamagedFileGivesAPolicyOrMistakes(t *testing.T) {
	marks := rapid.SampledFrom([]string{"", "\n", " ", "\t", "- ", ": ", "&a ", "*a", "[", "]", "{", "}", `"`, "|", "#", "---\n", "\x1b"})
	rapid.Check(t, func(t *rapid.T) {
		source := example
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			at := rapid.IntRange(0, len(source)-1).Draw(t, "at")
			source = source[:at] + marks.Draw(t, "mark") + source[at+1:]
		}
		if err := checkOutcome([]byte(source)); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example))
	f.Add([]byte("rules: [&a {name: a, when: 'paths.all(p, p != ref)'}, *a]"))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if err := checkOutcome(saved); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, source := range map[string]string{
		"example":   example,
		"condition": "rules: [{name: a, when: lines_deleted > 2000}]",
		"brackets":  strings.Repeat("[", MaxSize),
		"keys":      strings.Repeat("a:\n", 2000),
		"quotes":    strings.Repeat(`"a" `, MaxSize/4),
		"escapes":   `a: "` + strings.Repeat(`\n `, MaxSize/4) + `"`,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Parse([]byte(source))
			}
		})
	}
}
