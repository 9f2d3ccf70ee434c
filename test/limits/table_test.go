package limits

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

var (
	// A flag is a limit if its value is a size, a number or a time.
	limitInHelp  = regexp.MustCompile(`(?m)^\s+(--[a-z-]+) (?:SIZE|N|MHZ|TIME) .*?(?:\(default (.*)\))?$`)
	limitInTable = regexp.MustCompile("(?m)\\| ([^|]*) \\| `(--[a-z-]+)` \\|[^|]*\\|$")
	asInHelp     = strings.NewReplacer(",", "", " minutes", "m", " hour", "h", " days", "d", " MHz", "", "none", "")
)

func TestTheTableHasEachFlagWithItsDefault(t *testing.T) {
	t.Parallel()
	documented := map[string]string{}
	for _, row := range limitInTable.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/reference/limits.md"))), -1) {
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
