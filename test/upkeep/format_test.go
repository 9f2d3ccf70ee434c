package upkeep

import (
	"crypto/ed25519"
	"crypto/sha256"
	"database/sql"
	"encoding/pem"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

var record = flag.String("record", "", "first write a data directory of today's format to testdata/formats/`NAME`.tar.gz")

// derived stands in for every private key, so that a fixture holds none.
func derived(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte("fixture key of " + name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// pair is a home and its follower, each of whose data directories has a folder of that name in a fixture.
type pair struct{ home, follower *rig.Forge }

func (p pair) forges() map[string]*rig.Forge {
	return map[string]*rig.Forge{"home": p.home, "follower": p.follower}
}

// withDerivedKeys describes forges whose files of keys are in place.
func withDerivedKeys(t *testing.T) (p pair, dir string) {
	p, dir = pair{rig.New(t, t.TempDir()), rig.New(t, t.TempDir())}, t.TempDir()
	for role, f := range p.forges() {
		f.Data = filepath.Join(dir, role)
		must(t, os.Mkdir(f.Data, 0o700), os.WriteFile(filepath.Join(f.Data, "vault_key"), derived(role+" vault").Seed(), 0o600))
		for name, path := range map[string]string{"forge": filepath.Join(f.Data, "forge_key"), "admin login": f.Admin.Key} {
			key := derived(role + " " + name)
			block, err := ssh.MarshalPrivateKey(key, name)
			public, publicErr := ssh.NewPublicKey(key.Public())
			must(t, err, publicErr)
			must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(public), 0o600))
		}
	}
	return p, dir
}

// setKeys changes the actors' signing keys in stopped forges, and gives their peers an address at which nothing answers.
func (p pair) setKeys(t *testing.T, key func(name string) ed25519.PrivateKey) {
	for role, f := range p.forges() {
		db, err := sql.Open("sqlite", filepath.Join(f.Data, "accounts.db"))
		must(t, err)
		for _, name := range []string{"admin", "agent-1"} {
			_, err := db.ExecContext(t.Context(), "UPDATE actors SET signing_key = ? WHERE name = ?", []byte(key(role+" "+name)), name)
			must(t, err)
		}
		_, err = db.ExecContext(t.Context(), "UPDATE peers SET address = '127.0.0.1:0'; VACUUM")
		must(t, err, db.Close())
	}
}

func (p pair) start() {
	p.home.Start()
	p.follower.Start()
}

func (p pair) introduce(flags ...string) {
	p.home.Introduce("follower", p.follower, flags...)
	p.follower.Introduce("home", p.home, flags...)
}

const fixtureTriggers = "triggers: [{name: work, on: task-assigned, as: agent-1, run: touch begun}]\n"

func recordFixture(t *testing.T, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and a released fixture never changes: choose another name", path)
	}
	p, dir := withDerivedKeys(t)
	p.start()
	f, agent := p.home, p.home.Admin.Agent("agent-1")
	f.Stop()
	p.follower.Stop()
	p.setKeys(t, derived)
	p.start()
	f.Seed("demo", rig.Files{"README.md": "A demo.\n", "leak": "a leaked word", ".gitattributes": "*.bin filter=lfs\n", ".bailey/triggers.yaml": fixtureTriggers}, agent)
	do := func(f *rig.Forge, words ...string) { f.Admin.Run(words...).OK() }
	do(f, "repo", "purge", "demo", "--blob", f.Admin.Clone("demo").Git("rev-parse", "HEAD:leak").OK(), "--yes")
	do(f, "model", "add", "main", "--kind", "openai", "--url", "https://models.example.com", "--key", "made-up")
	do(f, "token", "create", "scripts")
	do(f, "trigger", "enable", "demo", "work")
	do(f, "task", "open", "demo", "Write the guide", "--assign", "agent-1")
	rig.Eventually(t, "the trigger's run succeeds", func() bool { return strings.Contains(f.Admin.Run("run", "list", "demo").OK(), "succeeded") })
	recordWork(t, f, agent)
	do(f, "webhook", "add", "demo", "https://hooks.example.com", "--kind", "task-closed") // of which there is none
	p.introduce()
	do(f, "repo", "share", "demo", "follower", "writer")
	do(p.follower, "repo", "follow", "home", "demo")
	f.Stop()
	c := p.follower.Admin.Clone("demo")
	c.Commit("Work apart", rig.Files{"apart.md": "The home is away.\n"})
	c.Git("push", "origin", "HEAD:apart").OK()
	p.follower.Stop()
	p.setKeys(t, func(string) ed25519.PrivateKey { return make(ed25519.PrivateKey, ed25519.PrivateKeySize) })
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Run(t, f.Admin.Command(dir, "tar", "-czf", path, "--owner=0", "--group=0", "--numeric-owner",
		"--exclude=*_key*", "--exclude=home/runs", "--exclude=known_hosts", "--exclude=index", "home", "follower")).OK()
}

func recordWork(t *testing.T, f *rig.Forge, agent *rig.Actor) {
	c := agent.Clone("demo")
	c.Git("lfs", "install", "--local").OK()
	c.Commit("Add a picture", rig.Files{"picture.bin": "pixels"})
	c.Git("push", "origin", "HEAD:landed").OK()
	agent.Run("memory", "add", "demo", "The readme is short.", "--cite", "README.md:1", "--place", "landed").OK()
	f.Admin.Run("place", "promote", "demo", "landed").OK()
	c.Commit("Add a guide", rig.Files{"guide.md": "A guide.\n"})
	c.Git("push", "origin", "HEAD:open").OK()
	f.Admin.Run("place", "comment", "demo", "open", "Nearly there.").OK()
	c.Commit("Add a hook", rig.Files{".agents/resume": "#!/bin/sh\n"})
	c.Git("push", "origin", "HEAD:held").Refused("held")
	awaitRun(t, f, startRun(agent, "asleep", "bailey step first -- touch kept; bailey wait go; test -e kept"), "sleeping")
}

func TestDataOfEveryReleasedFormatStillOpens(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("testdata/formats")
	must(t, err)
	if *record != "" {
		recordFixture(t, filepath.Join(dir, *record+".tar.gz"))
	}
	fixtures, err := os.ReadDir(dir)
	must(t, err)
	for _, fixture := range fixtures {
		p, data := withDerivedKeys(t)
		f := p.home
		rig.Run(t, f.Admin.Command(data, "tar", "-xzf", filepath.Join(dir, fixture.Name()), "--no-same-owner")).OK()
		p.setKeys(t, derived)
		p.start()
		p.introduce("--replace")
		p.follower.Admin.Run("repo", "sync", "demo").OK()
		for command, want := range map[string]string{
			"agent list": "agent-1", "model list": "models.example.com", "task list demo": "Write the guide",
			"place show demo open": "Nearly there.", "place list demo --state promoted": "landed",
			"push list demo --json": "sensitive-path", "memory recall demo readme": "The readme is short.",
			"audit list": "token create", "trigger list demo": "enabled", "webhook list demo": "hooks.example.com",
			"code raw demo leak": "PURGED", "place list demo": "follower/apart",
		} {
			if got := f.Admin.Run(strings.Fields(command)...).OK(); !strings.Contains(got, want) {
				t.Errorf("%s: `%s` does not say %q:\n%s", fixture.Name(), command, want, got)
			}
		}
		run := rig.JSON[[]struct{ ID string }](f.Admin, "run", "list", "demo")[0].ID
		f.Admin.Run("run", "send", "demo", run, "go").OK()
		awaitRun(t, f, run, "succeeded")
		f.Admin.Run("place", "promote", "demo", "open").OK()
		f.Admin.Clone("demo").Git("lfs", "fetch").OK()
		f.Check("demo")
		p.follower.Admin.Run("repo", "sync", "demo").OK()
		p.follower.Check("demo", f)
	}
}
