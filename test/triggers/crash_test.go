package triggers

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	_ "modernc.org/sqlite"
)

// Setting the progress back stands for a crash at every point between a firing and the note of it.
func TestEachEventFiresOnceThoughProgressIsLost(t *testing.T) {
	t.Parallel()
	f, clone := withTriggers(t, `triggers:
  - {name: tell, on: push, tags: "*", as: agent-1, wake: news}
  - {name: work, on: task-assigned, as: agent-1, run: bailey wait trigger > event}`)
	listener := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "listener", "--as", "agent-1", "--", "bailey", "wait", "stop").ID
	f.Admin.Run("trigger", "enable", "demo", "work").OK()
	f.Admin.Run("trigger", "enable", "demo", "tell").OK()
	happen := func(name string) {
		clone.Git("push", "origin", "HEAD:refs/tags/"+name).OK()
		f.Admin.Run("task", "open", "demo", name, "--assign", "agent-1").OK()
	}
	happen("One")
	happen("Two")
	until(t, f, `(?s)(succeeded.*){2}`, "run", "list", "demo")
	happen("Three")
	late := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "late", "--as", "agent-1", "--", "bailey", "wait", "news").ID
	f.Kill()
	db, err := sql.Open("sqlite", filepath.Join(f.Data, "accounts.db"))
	if err == nil {
		_, err = db.Exec(`UPDATE triggers SET progress = '{"version":1,"seq":1}'`)
		db.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	f.Start()
	until(t, f, `(?s)(succeeded.*){3}`, "run", "list", "demo")
	happen("Four")
	until(t, f, `(?s)(succeeded.*){5}`, "run", "list", "demo")
	f.Admin.Run("run", "send", "demo", listener, "stop").OK()
	finished(t, f, 6)
	if heard := f.Admin.Run("run", "logs", "demo", late).OK(); !strings.Contains(heard, "refs/tags/Four") {
		t.Errorf("a run that began after the third tag heard %s", heard)
	}
	news := 0
	for _, entry := range rig.JSON[[]api.Entry](f.Admin, "repo", "log", "demo") {
		if entry.Actor == "trigger:tell" && strings.HasSuffix(entry.Updates[0].Ref, listener) {
			news++
		}
	}
	if news != 4 {
		t.Errorf("the listener was told %d times of 4 tags", news)
	}
	if open := rig.JSON[[]api.Place](f.Admin, "place", "list", "demo"); len(open) != 6 {
		t.Errorf("%d Places are open", len(open))
	}
}

func TestAFollowerGetsOneLineForEachEvent(t *testing.T) {
	t.Parallel()
	f, clone := withTriggers(t, "")
	follower := f.Admin.SSH("events", "demo", "--follow", "--json")
	out, err := follower.StdoutPipe()
	if err == nil {
		err = follower.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	expect := func(kind, ref string) {
		t.Helper()
		var e api.Event
		if lines.Scan(); json.Unmarshal(lines.Bytes(), &e) != nil || e.Kind != kind || e.Ref != ref {
			t.Fatalf("got %q, want %s %s", lines.Text(), kind, ref)
		}
	}
	expect("push", "refs/heads/main")
	clone.Commit("Work", rig.Files{"a": "a\n"})
	clone.Git("push", "origin", "HEAD:work").OK()
	expect("push", "refs/heads/work")
	f.Admin.Run("place", "promote", "demo", "work").OK()
	expect("place-promoted", "")
	expect("push", "refs/heads/main")
	f.Stop()
	if lines.Scan() || follower.Wait() == nil {
		t.Errorf("the follower was not told of the stop: %q", lines.Text())
	}
}
