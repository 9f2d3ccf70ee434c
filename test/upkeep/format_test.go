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

// withDerivedKeys describes a forge whose files of keys are in place.
func withDerivedKeys(t *testing.T) *rig.Forge {
	f := rig.New(t, t.TempDir())
	must(t, os.Mkdir(f.Data, 0o700), os.WriteFile(filepath.Join(f.Data, "vault_key"), derived("vault").Seed(), 0o600))
	for name, path := range map[string]string{"forge": filepath.Join(f.Data, "forge_key"), "admin login": f.Admin.Key} {
		block, err := ssh.MarshalPrivateKey(derived(name), name)
		public, publicErr := ssh.NewPublicKey(derived(name).Public())
		must(t, err, publicErr)
		must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(public), 0o600))
	}
	return f
}

func setSigningKeys(t *testing.T, f *rig.Forge, key func(name string) ed25519.PrivateKey) {
	db, err := sql.Open("sqlite", filepath.Join(f.Data, "accounts.db"))
	must(t, err)
	for _, name := range []string{"admin", "agent-1"} {
		_, err := db.ExecContext(t.Context(), "UPDATE actors SET signing_key = ? WHERE name = ?", []byte(key(name)), name)
		must(t, err)
	}
	_, err = db.ExecContext(t.Context(), "VACUUM")
	must(t, err, db.Close())
}

func recordFixture(t *testing.T, path string) {
	f := withDerivedKeys(t)
	f.Start()
	agent := f.Admin.Agent("agent-1")
	f.Stop()
	setSigningKeys(t, f, derived)
	f.Start()
	f.Seed("demo", rig.Files{"README.md": "A demo.\n", ".gitattributes": "*.bin filter=lfs\n"}, agent)
	f.Admin.Run("model", "add", "main", "--kind", "openai", "--url", "https://models.example.com", "--key", "made-up").OK()
	f.Admin.Run("task", "open", "demo", "Write the guide").OK()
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
	f.Stop()
	setSigningKeys(t, f, func(string) ed25519.PrivateKey { return make(ed25519.PrivateKey, ed25519.PrivateKeySize) })
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Run(t, f.Admin.Command(f.Data, "tar", "-czf", path, "--owner=0", "--group=0", "--numeric-owner",
		"--exclude=*_key*", "--exclude=./runs", "--exclude=known_hosts", "--exclude=index", ".")).OK()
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
		f := withDerivedKeys(t)
		rig.Run(t, f.Admin.Command(f.Data, "tar", "-xzf", filepath.Join(dir, fixture.Name()), "--no-same-owner")).OK()
		setSigningKeys(t, f, derived)
		f.Start()
		for command, want := range map[string]string{
			"agent list": "agent-1", "model list": "models.example.com", "task list demo": "Write the guide",
			"place show demo open": "Nearly there.", "place list demo --state promoted": "landed",
			"push list demo --json": "sensitive-path", "memory recall demo readme": "The readme is short.",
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
	}
}
