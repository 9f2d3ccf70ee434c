// Package promises holds what programs may rely on: commands with their flags, and the JSON API.
//
// Each is listed in testdata, a line for each promise. A line is never changed or removed.
package promises

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

var add = flag.Bool("add", false, "promise what is new")

func keep(t *testing.T, list string, offered []string) {
	t.Helper()
	path := filepath.Join("testdata", list)
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("programs rely on this, so bring it back: %s", line)
		}
	}
	if *add {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range offered {
		if !slices.Contains(promised, line) {
			t.Errorf("this is new; hide it, or promise it for good with `go test ./test/promises -add`: %s", line)
		}
	}
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	manual := strings.NewReplacer(`\&`, "", `\-`, "-").Replace(rig.Run(t, exec.Command(rig.Binary(t), "manual")).OK())
	var offered []string
	for _, section := range strings.Split(manual, "\n.SS ")[1:] {
		command, _, _ := strings.Cut(section, "\n")
		offered = append(offered, command)
		for _, parameter := range strings.Split(section, "\n.TP\n")[1:] {
			if name := strings.Fields(parameter)[0]; strings.HasPrefix(name, "--") {
				offered = append(offered, command+" "+name)
			}
		}
	}
	keep(t, "commands.txt", offered)
}
