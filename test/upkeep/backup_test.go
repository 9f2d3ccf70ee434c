package upkeep

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// restore starts a second forge from a backup, for the same admin.
func restore(t *testing.T, from *rig.Forge, backup string) *rig.Forge {
	t.Helper()
	f := rig.New(t, t.TempDir())
	f.Admin.Key = from.Admin.Key
	bailey(t, f, "restore", "--data", f.Data, backup).OK()
	return f
}

// keepPushing pushes until stop, each time enough objects for a pack, so that repacks join in.
func keepPushing(t *testing.T, c *rig.Clone, acknowledged *atomic.Int64, stop *atomic.Bool) {
	const script = `for i in $(seq 120); do echo "$1 $2 $i" > $i.txt; done; git add . && git commit -qm "$2" && git push -q origin HEAD:$1`
	for n := int64(1); !stop.Load(); n++ {
		if out, err := c.Actor.Command(c.Dir, "sh", "-c", script, "sh", c.Actor.Name, fmt.Sprint(n)).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
			return
		}
		acknowledged.Store(n)
	}
}

func TestABackupUnderLoadVerifiesAndItsRunsWake(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agents := []*rig.Actor{f.Admin.Agent("agent-1"), f.Admin.Agent("agent-2")}
	f.Seed("demo", rig.Files{"README.md": "demo\n"}, agents...)
	f.Admin.Run("model", "add", "main", "--kind", "openai", "--url", "https://models.example.com", "--key", "made-up").OK()
	held := agents[0].Clone("demo")
	held.Commit("Add a hook", rig.Files{".agents/resume": "#!/bin/sh\n"})
	held.Git("push", "origin", "HEAD:hook").Refused("held")
	waiting := startRun(f.Admin, "waiting", "bailey step first -- touch kept; bailey wait go; test -e kept")
	awaitRun(t, f, waiting, "sleeping")

	var load sync.WaitGroup
	var stop atomic.Bool
	defer load.Wait()
	defer stop.Store(true)
	acknowledged, before := make([]atomic.Int64, len(agents)), make([]int64, len(agents))
	for i, agent := range agents {
		c := agent.Clone("demo")
		load.Go(func() { keepPushing(t, c, &acknowledged[i], &stop) })
	}
	for i := range agents {
		rig.Eventually(t, "pushes land", func() bool { before[i] = acknowledged[i].Load(); return before[i] > 1 })
	}
	stepping := startRun(f.Admin, "stepping", "for i in $(seq 20); do bailey step add -- sh -c 'echo >> count' && bailey memory add demo $i; done; test $(wc -l < count) = 20")
	backup, napping := filepath.Join(t.TempDir(), "forge.tar.gz"), ""
	// A nap that is over before the backup is would show nothing, so a slow machine takes a longer one.
	for nap, asleep := 3, false; !asleep; nap *= 2 {
		napping = fmt.Sprint("nap-", nap)
		id := startRun(f.Admin, napping, fmt.Sprintf("bailey sleep %ds; touch woke", nap))
		rig.Eventually(t, "the sleep is recorded", func() bool {
			return strings.Contains(f.Admin.Run("run", "show", "demo", id, "--json").OK(), `"sleep"`)
		})
		if said := bailey(t, f, "backup", "--data", f.Data, backup).OK(); !strings.Contains(said, "private keys") {
			t.Errorf("the backup does not warn of its keys: %s", said)
		}
		asleep = rig.JSON[api.Run](f.Admin, "run", "show", "demo", id).Ended.IsZero()
	}
	bailey(t, f, "doctor", "--data", f.Data).OK()
	stop.Store(true)
	load.Wait()
	f.Kill()
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is not private: %v, %v", info, err)
	}

	g := restore(t, f, backup)
	for name, want := range map[string]int{"restored": 1, "vault_key": 1, "runs": 0, "repos/*/bailey/*index": 0} {
		if found, _ := filepath.Glob(filepath.Join(g.Data, name)); len(found) != want {
			t.Errorf("%s matches %v", name, found)
		}
	}
	repos, _ := filepath.Glob(filepath.Join(g.Data, "repos/*"))
	onDisk := &rig.Clone{Dir: repos[0], Actor: g.Admin}
	onDisk.Git("fsck", "--strict").OK()
	onDisk.Git("cat-file", "-e", napping+":woke").Refused()
	g.Start()
	// Nothing asks the forge for anything, so it must wake the run by itself.
	rig.Eventually(t, "the sleeping run wakes", func() bool { return onDisk.Git("cat-file", "-e", napping+":woke").Status == 0 })
	g.Admin.Run("run", "send", "demo", waiting, "go").OK()
	awaitRun(t, g, waiting, "succeeded")
	awaitRun(t, g, stepping, "succeeded")
	for i, agent := range agents {
		onDisk.Git("rev-parse", "--verify", fmt.Sprintf("%s~%d", agent.Name, before[i])).OK()
	}
	g.Admin.Run("push", "promote", "demo", rig.JSON[[]struct{ ID string }](g.Admin, "push", "list", "demo", "--verdict", "held")[0].ID).OK()
	g.Check("demo")
}

func TestTheNextBackupRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	f, dir := rig.Start(t), t.TempDir()
	backup := func(target string) *exec.Cmd {
		cmd := f.Admin.Command(dir, rig.Binary(t), "backup", "--data", f.Data, target)
		cmd.Env = append(cmd.Env, "TMPDIR="+dir)
		return cmd
	}
	left := func(pattern string) int {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		return len(found)
	}
	stuck := backup("-") // on a pipe that nobody reads, and that this file overfills
	_, err := stuck.StdoutPipe()
	if err := errors.Join(err, os.WriteFile(filepath.Join(f.Data, "filler"), noise(2<<10), 0o600), stuck.Start()); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "the accounts are copied", func() bool { return left("*/*accounts.db") > 0 })
	if rig.Run(t, backup("first")).OK(); left("*/*accounts.db") == 0 {
		t.Error("one backup removed the files of another")
	}
	_ = stuck.Process.Kill()
	_ = stuck.Wait()
	if rig.Run(t, backup("second")).OK(); left("*") != 2 {
		t.Error("there is more than the two backups")
	}
}

type entry struct {
	tar.Header
	content []byte
}

func unpack(t *testing.T, archive []byte) (entries []entry) {
	t.Helper()
	zipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	for r := tar.NewReader(zipped); ; {
		header, err := r.Next()
		if err != nil {
			return entries
		}
		content, _ := io.ReadAll(r)
		entries = append(entries, entry{*header, content})
	}
}

// pack writes to memory, which cannot fail.
func pack(entries []entry) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for _, e := range entries {
		e.Size = int64(len(e.content))
		_ = w.WriteHeader(&e.Header)
		_, _ = w.Write(e.content)
	}
	w.Close()
	zipped.Close()
	return out.Bytes()
}

func TestABadBackupLeavesNothing(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	blob := f.Seed("demo", rig.Files{"README.md": "demo\n"}).Git("rev-parse", "HEAD:README.md").OK()
	f.Stop()
	good := []byte(bailey(t, f, "backup", "--data", f.Data, "-").Stdout)
	repos, _ := filepath.Glob(filepath.Join(f.Data, "repos/*"))
	with := func(header tar.Header) []byte { return pack(append(unpack(t, good), entry{Header: header})) }
	without := func(suffix string) []byte {
		return pack(slices.DeleteFunc(unpack(t, good), func(e entry) bool { return strings.HasSuffix(e.Name, suffix) }))
	}
	otherKey := unpack(t, good)
	for i, e := range otherKey {
		if e.Name == "forge_key" {
			otherKey[i].content, _ = os.ReadFile(f.Admin.Key)
		}
	}
	flipped, later := bytes.Clone(good), unpack(t, good)
	flipped[len(flipped)-6] ^= 1
	later[0].content = []byte(`{"version": 2}`)
	for name, c := range map[string]struct {
		archive []byte
		says    string
	}{
		"empty":        {nil, "not a Bailey backup"},
		"cut short":    {good[:len(good)/2], "damaged"},
		"flipped":      {flipped, "damaged"},
		"later":        {pack(later), "upgrade"},
		"parent":       {with(tar.Header{Name: "../../escaped"}), "damaged"},
		"absolute":     {with(tar.Header{Name: filepath.Join(f.Dir, "escaped")}), "damaged"},
		"link":         {with(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: f.Dir}), "damaged"},
		"twice":        {with(tar.Header{Name: "forge_key"}), "twice"},
		"alternates":   {with(tar.Header{Name: "repos/" + filepath.Base(repos[0]) + "/objects/info/alternates"}), "damaged"},
		"no key":       {without("forge_key"), "damaged"},
		"another key":  {pack(otherKey), "another key"},
		"no accounts":  {without("accounts.db"), "damaged"},
		"lacks a file": {without(blob[2:]), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			cmd := f.Admin.Command(dir, rig.Binary(t), "restore", "--data", "new/data", "-")
			cmd.Stdin = bytes.NewReader(c.archive)
			rig.Run(t, cmd).Refused(c.says)
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestABackupOfDamageSaysSoAndReplacesNoOther(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	blob := f.Seed("demo", rig.Files{"README.md": "A demo.\n"}).Git("rev-parse", "HEAD:README.md").OK()
	nightly := filepath.Join(t.TempDir(), "nightly")
	bailey(t, f, "backup", "--data", f.Data, nightly).OK()
	stored, _ := filepath.Glob(filepath.Join(f.Data, "repos", "*", "objects", blob[:2], blob[2:]))
	if len(stored) != 1 || os.Remove(stored[0]) != nil {
		t.Fatalf("cannot remove the file's object from %v", stored)
	}

	bailey(t, f, "backup", "--data", f.Data, nightly).Refused("damaged: demo", "was not replaced")
	restored := restore(t, f, nightly)
	restored.Start()
	restored.Check("demo")
	if other := bailey(t, f, "backup", "--data", f.Data, nightly+".2"); other.OK() == "" || !strings.Contains(other.Stderr, "damaged: demo") {
		t.Errorf("a backup to a new file said %q", other.Stderr)
	}
}
