// Package memory drives episodes, search and the index through the real binary.
package memory

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	promoted := func(ts *testscript.TestScript, _ bool, args []string) {
		rig.Eventually(t, "the Place is promoted", func() bool {
			return strings.Contains(rig.Of(ts).Admin.Run("place", "list", args[0], "--state", "promoted").OK(), args[1])
		})
	}
	rig.Scripts(t, map[string]rig.Command{"damage": damage, "indexed": indexed, "promoted": promoted})
}

// damage remove|overwrite|flip PATTERN spoils the files of the index that match.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(filepath.Join(rig.Of(ts).Data, "repos", "*", "bailey", args[1]))
	if err != nil || len(paths) == 0 {
		ts.Fatalf("nothing matches %s: %v", args[1], err)
	}
	for _, path := range paths {
		switch args[0] {
		case "remove":
			// In one step, since a running forge may add a file to a folder that is being emptied.
			bin, err := os.MkdirTemp(rig.Of(ts).Dir, "removed-")
			ts.Check(err)
			ts.Check(os.Rename(path, filepath.Join(bin, "index")))
		case "overwrite":
			ts.Check(os.WriteFile(path, []byte("not what it was"), 0o600))
		case "flip":
			content, err := os.ReadFile(path)
			ts.Check(err)
			content[len(content)/2] ^= 0xff
			ts.Check(os.WriteFile(path, content, 0o600))
		}
	}
}

// indexed REPO waits until the index has caught up by itself.
func indexed(ts *testscript.TestScript, _ bool, args []string) {
	rig.Of(ts).Indexed(args[0])
}
