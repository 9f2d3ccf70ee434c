package templates

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestHintsNameButtons(t *testing.T) {
	for given, want := range map[string]string{
		"a human can run `place approve demo fix`": "a human can press “Approve” for <code>fix</code>",
		"`place show demo fix` lists them":         "the Place&#39;s page lists them",
		"`place promote` tries again":              "“Promote” tries again",
		"try `bailey run retry`":                   "try “Retry”",
		"run `place edit demo fix --owner ACTOR`":  "run <code>place edit demo fix --owner ACTOR</code>",
		"run `git fetch`":                          "run <code>git fetch</code>",
	} {
		if got := string(hint(given)); got != want {
			t.Errorf("%q became %q", given, got)
		}
	}
}

// source joins the files under some folders whose names end in a way, without tests and without lines of comment.
func source(t *testing.T, ending string, folders ...string) string {
	var all strings.Builder
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join("..", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ending) || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			all.Write(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return regexp.MustCompile(`(?m)(^|\s)// .*`).ReplaceAllString(all.String(), "")
}

func TestNoHintNamesACommandThatAPageOffers(t *testing.T) {
	// A page calls these too, but not in the way that the hint means.
	commandsOnly := []string{"artifact list", "audit list", "code raw", "code tree --json", "index status", "transcript list",
		"memory forget --run", "memory list --path",
		"memory list --place", "place conflicts", "place list --json", "push changes --commit", "push changes --json", "repo mirror --checks", "repo mirror --force", "repo show",
		"run fork --after --model", "run fork --after --prompt", "run start", "run start --", "run start --harness", "secret set --value --for --host"}
	pages, offered := source(t, ".go", "web"), map[string]bool{}
	for _, op := range regexp.MustCompile(`(\w+Op) += Op\[.*\]\{Name: "(.*?)"`).FindAllStringSubmatch(source(t, ".go", "forge/api"), -1) {
		offered[op[2]] = strings.Contains(pages, "api."+op[1])
	}
	code := source(t, ".go", "forge/internal", "jailer", "memory", "places", "refs", "runs")
	for _, bare := range regexp.MustCompile("Hint\\(\"[^\"`]*: ([a-z]+ [a-z-]+)").FindAllStringSubmatch(code, -1) {
		if offered[bare[1]] {
			t.Errorf("%s needs backticks around its command", bare[0])
		}
	}
	hints := commandInHint.FindAllStringSubmatch(code, -1)
	if !offered["place promote"] || len(hints) < 100 {
		t.Fatal("the operations or the hints were not found")
	}
	for _, found := range hints {
		if key := commandKey(found[2], strings.Fields(found[3])); offered[found[2]] && inPages[key] == "" && !slices.Contains(commandsOnly, key) {
			t.Errorf("a hint names `%s`, so say in hints.go which button or page does that", key)
		}
	}
}

func TestEachButtonThatAHintNamesExists(t *testing.T) {
	markup := strings.ReplaceAll(source(t, ".html", "templates"), "New {{if $agents}}agent{{else}}human", "New agent New human")
	markup = strings.ReplaceAll(markup, "{{if .OutOfTokens}}", "")
	for command, there := range inPages {
		if label, _, isButton := strings.Cut(strings.TrimPrefix(there, "“"), "”"); isButton && !strings.Contains(markup, label) {
			t.Errorf("no page has %q, for `%s`", label, command)
		}
	}
}

func TestNoButtonIsDisabledWithoutAReason(t *testing.T) {
	if found := regexp.MustCompile(`[ }]disabled(\{\{|>| \w+=)`).FindString(source(t, ".html", "templates")); found != "" {
		t.Errorf("a template has %q; use cannot", found)
	}
	if got := string(cannot("<a>", `"b"`)); strings.Contains(got, "<a>") || strings.Contains(got, `""b"`) {
		t.Errorf("text became markup: %s", got)
	}
}
