package secrets

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

var gitleaks = sync.OnceValue(func() *detect.Detector {
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		panic(err)
	}
	return detector
})

var publishedRules = sync.OnceValue(func() *ruleSet {
	return loadRules(func(r *rule, shared allowlist) { r.Allowlists = append(r.Allowlists, shared) })
})

// sample writes a random text that the expression matches, apart from its assertions.
func sample(random *rand.Rand, re *syntax.Regexp, out *strings.Builder) {
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 && random.IntN(2) == 0 {
				r = unicode.ToLower(r)
			}
			out.WriteRune(r)
		}
	case syntax.OpCharClass:
		var members []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= min(re.Rune[i+1], 'é'); r++ {
				members = append(members, r)
			}
		}
		out.WriteRune(members[random.IntN(len(members))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune([]rune("ab 1-é語")[random.IntN(7)])
	case syntax.OpAlternate:
		sample(random, re.Sub[random.IntN(len(re.Sub))], out)
		return
	case syntax.OpQuest:
		times = random.IntN(2)
	case syntax.OpStar:
		times = random.IntN(6)
	case syntax.OpPlus:
		times = 1 + random.IntN(12)
	case syntax.OpRepeat:
		if times = re.Min + random.IntN(20); re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	for range times {
		for _, sub := range re.Sub {
			sample(random, sub, out)
		}
	}
}

// textFor mixes samples of a rule, some of them damaged, with its keywords and with separators.
func textFor(t *testing.T, random *rand.Rand, source string, keywords []string) string {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		t.Fatal(err)
	}
	fillers := append([]string{"", " ", "\n", "\r\n", `"`, "x", "é", "\x00", "\xff", " key = "}, keywords...)
	text := ""
	for range 1 + random.IntN(4) {
		var out strings.Builder
		sample(random, tree, &out)
		piece := out.String()
		if at := random.IntN(len(piece)); random.IntN(4) == 0 {
			piece = piece[:at] + fillers[random.IntN(len(fillers))] + piece[at+1:]
		}
		text += fillers[random.IntN(len(fillers))] + piece + fillers[random.IntN(5)]
	}
	return text
}

func TestMatcherAgreesWithTheRegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, r := range tunedRules().rules {
		if r.Regex == "" {
			continue
		}
		plain := regexp.MustCompile(r.Regex)
		for range 30 {
			text := []byte(textFor(t, random, r.Regex, r.Keywords))
			if got, want := slices.Collect(r.matcher().all(t.Context(), text)), plain.FindAllSubmatchIndex(text, -1); !reflect.DeepEqual(got, want) {
				t.Errorf("%s in %q: got %v, want %v", r.ID, text, got, want)
			}
		}
	}
}

func pathFor(r config.Rule) string {
	for _, path := range []string{"a.php", "a.tf", "a.yaml", "nuget.config"} {
		if r.Path != nil && r.Path.MatchString(path) {
			return path
		}
	}
	return "a.txt"
}

func TestPublishedRulesFindWhatGitleaksFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, r := range gitleaks().Config.GetOrderedRules() {
		if r.Regex == nil {
			continue
		}
		exercised := false
		for n := 0; n < 15 || (!exercised && n < 500); n++ {
			path, text := pathFor(r), textFor(t, random, r.Regex.String(), r.Keywords)
			got := map[string]bool{}
			for _, m := range publishedRules().find(input{ctx: t.Context(), path: path, text: []byte(text), limit: math.MaxInt}) {
				got[fmt.Sprintf("%s %q", m.Kind, strings.Trim(text[m.Start:m.End], "\n"))] = true
			}
			want := map[string]bool{}
			for _, f := range gitleaks().Detect(detect.Fragment{Raw: text, FilePath: path}) { //nolint:staticcheck // Detect takes no other type
				found := fmt.Sprintf("%s %q", f.RuleID, f.Secret)
				want[found], exercised = true, exercised || f.RuleID == r.RuleID
				if !got[found] {
					t.Errorf("missed %s in %q", found, text)
				}
			}
			for found := range got {
				// Gitleaks drops a generic finding that another rule also made; Scan merges them later.
				if !want[found] && !strings.HasPrefix(found, genericRule) {
					t.Errorf("only we find %s in %q", found, text)
				}
			}
		}
		if !exercised {
			t.Errorf("no sample exercised %s", r.RuleID)
		}
	}
}

func TestTuningLosesNothingOutsideTheRulesThatItConfirms(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for i, published := range publishedRules().rules {
		if tunedRules().rules[i].confirm != nil || published.Path != nil {
			continue
		}
		for range 20 {
			in := input{ctx: t.Context(), text: []byte(textFor(t, random, published.Regex, published.Keywords)), limit: math.MaxInt}
			tuned := tunedRules().rules[i].find(in)
			for _, want := range published.find(in) {
				if !slices.ContainsFunc(tuned, func(m Match) bool { return m.Start < want.End && want.Start < m.End }) {
					t.Errorf("tuning lost %+v in %q", want, in.text)
				}
			}
		}
	}
}

func TestGitleaksUsesNoFeatureThatIsNotRunHere(t *testing.T) {
	for id, r := range gitleaks().Config.Rules {
		if len(r.RequiredRules) > 0 || r.SkipReport {
			t.Errorf("%s is part of a composite rule", id)
		}
	}
	if got, want := len(tunedRules().rules), len(gitleaks().Config.Rules)+len(ownRules()); got != want {
		t.Errorf("loaded %d rules of %d", got, want)
	}
}
