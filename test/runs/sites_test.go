package runs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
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
	seals, _ := filepath.Glob(f.Caches() + "/*/*/*/site.json")
	for _, path := range seals {
		seal, err := os.ReadFile(path)
		earlier := bytes.Replace(seal, []byte(`"boot":"`), []byte(`"boot":"before-`), 1)
		if err = errors.Join(err, os.WriteFile(path, earlier, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	made, _ := filepath.Glob(f.Caches() + "/*/*/*/files/made")
	for _, path := range made {
		if err := os.Truncate(path, 0); err != nil {
			t.Fatal(err)
		}
	}
	f.Start()
	if out := run("first") + "\n" + run("third"); len(made) != 3 || out != "setting up\nwhole\nwhole" {
		t.Errorf("with %d torn sites, runs print %q", len(made), out)
	}
}

func TestFinishedRunsLeaveNoGoroutineAndClosedPlacesNoWorkspace(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	token := rig.JSON[struct{ Token string }](f.Admin, "token", "create", "metrics").Token
	gauge := func(name string) (value float64) {
		request, _ := http.NewRequest(http.MethodGet, "http://"+f.HTTP+"/metrics", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		metrics, _ := io.ReadAll(reply.Body)
		_, line, _ := strings.Cut(string(metrics), "\n"+name+" ")
		if _, err := fmt.Sscan(line, &value); err != nil {
			t.Fatal(name, err)
		}
		return value
	}
	live := func(place string) {
		f.Admin.Run("run", "start", "demo", place, "--wait", "--", "sh", "-ec", "bailey step s -- touch made; bailey sleep 1ms").OK()
		f.Admin.Run("place", "discard", "demo", place).OK()
	}
	live("first")
	f.Indexed("demo")
	before, count := gauge("go_goroutines"), proof.Pick(5, 300)
	for n := range count {
		if live(fmt.Sprint("place-", n)); n%100 == 99 {
			t.Logf("after %d runs the next collection is due at %.0f bytes", n+1, gauge("go_memstats_next_gc_bytes"))
		}
	}
	rig.Eventually(t, "the goroutines and workspaces are gone", func() bool {
		sites, _ := filepath.Glob(f.Data + "/runs/*/places/*")
		scratch, _ := filepath.Glob(f.Data + "/runs/*/tmp/*")
		return len(sites)+len(scratch) == 0 && gauge("go_goroutines") < before+5
	})
}
