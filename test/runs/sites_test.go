package runs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestNoCacheFromBeforeAPowerCutIsTrusted(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{".agents/setup": "echo setting up; echo whole > made"})
	run := func(place string) string {
		return f.Admin.Run("run", "start", "demo", place, "--wait", "--", "cat", "made").OK()
	}
	run("first")
	f.Kill()
	f.Start()
	if out := run("second"); out != "whole" {
		t.Errorf("after a crash of the forge alone, a run prints %q", out)
	}

	// What a power cut can leave: the seals but not the files, and a host that has started anew.
	f.Kill()
	seals, _ := filepath.Glob(f.Data + "/runs/*/*/*/site.json")
	for _, path := range seals {
		seal, err := os.ReadFile(path)
		earlier := bytes.Replace(seal, []byte(`"boot":"`), []byte(`"boot":"before-`), 1)
		if err = errors.Join(err, os.WriteFile(path, earlier, 0o600), os.Truncate(filepath.Dir(path)+"/files/made", 0)); err != nil {
			t.Fatal(err)
		}
	}
	f.Start()
	if out := run("first") + "\n" + run("third"); len(seals) != 3 || out != "setting up\nwhole\nwhole" {
		t.Errorf("with %d torn sites, runs print %q", len(seals), out)
	}
}
