package limits

import (
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

var (
	docs = os.DirFS("../../docs")
	// A flag is a limit if its value is a size, a number or a time.
	limitInHelp  = regexp.MustCompile(`(?m)^\s+(--[a-z-]+) (?:SIZE|N|TIME) .*?(?:\(default (.*)\))?$`)
	limitInTable = regexp.MustCompile("(?m)\\| ([^|]*) \\| `(--[a-z-]+)` \\|[^|]*\\|$")
	asInHelp     = strings.NewReplacer(",", "", " minutes", "m", " hour", "h", " days", "d", "none", "")
)

func TestTheTableHasEachFlagWithItsDefault(t *testing.T) {
	t.Parallel()
	documented := map[string]string{}
	for _, row := range limitInTable.FindAllStringSubmatch(string(must(fs.ReadFile(docs, "limits.md"))), -1) {
		documented[row[2]] = asInHelp.Replace(row[1])
	}
	flags := limitInHelp.FindAllStringSubmatch(rig.Run(t, exec.Command(rig.Binary(t), "serve", "--help")).OK(), -1)
	for _, flag := range flags {
		if value, listed := documented[flag[1]]; !listed || value != strings.Replace(flag[2], ".0 ", " ", 1) {
			t.Errorf("%s is %q by default, and %q in the table", flag[1], flag[2], value)
		}
		delete(documented, flag[1])
	}
	if len(documented) > 0 || len(flags) == 0 {
		t.Errorf("serve has no such limits: %v", documented)
	}
}

func TestLinksIntoTheTableLeadSomewhere(t *testing.T) {
	table := string(must(fs.ReadFile(docs, "limits.md")))
	for _, page := range must(fs.Glob(docs, "*.md")) {
		for _, link := range regexp.MustCompile(`limits\.md#([\w-]+)`).FindAllSubmatch(must(fs.ReadFile(docs, page)), -1) {
			if !strings.Contains(table, `<a id="`+string(link[1])+`">`) {
				t.Errorf("%s links to %s", page, link[0])
			}
		}
	}
}
