package upkeep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestARestoreKeepsLaterRevocations(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent, keyless, demoted, revoked, kept := f.Admin.Agent("agent-1"), f.Human("keyless"), f.Human("demoted"), f.Human("revoked"), f.Human("kept")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent, demoted, revoked, kept)
	f.Seed("deleted", rig.Files{"README.md": "A demo.\n"}, kept)
	token := rig.JSON[api.NewToken](kept, "token", "create", "leaked")
	bailey(t, f, "backup", "--data", f.Data, "forge.tar.gz").OK()

	f.Admin.Run("agent", "disable", agent.Name).OK()
	f.Admin.Run("key", "remove", "keyless", rig.JSON[[]api.Key](keyless, "key", "list", "keyless")[0].Fingerprint).OK()
	f.Admin.Run("repo", "grant", "demo", "demoted", "reader").OK()
	f.Admin.Run("repo", "revoke", "demo", "revoked").OK()
	f.Admin.Run("repo", "delete", "deleted", "--yes").OK()
	kept.Run("token", "revoke", token.ID).OK()
	f.Stop()
	former, elsewhere := f.Data+".old", filepath.Join(t.TempDir(), "data")
	must(t, os.Rename(f.Data, former))
	bailey(t, f, "restore", "--data", elsewhere, "--revocations-from", f.Dir, "forge.tar.gz").Refused("cannot read the accounts")
	for _, flags := range [][]string{{"--data", elsewhere, "--revocations-from", former}, {"--data", f.Data}} {
		if said := bailey(t, f, append([]string{"restore", "forge.tar.gz"}, flags...)...).OK(); !strings.Contains(said, "The revocations in "+former+" are kept") {
			t.Errorf("with %v the restore said: %s", flags, said)
		}
	}

	f.Start()
	agent.Run("whoami").Refused("disabled")
	keyless.Run("whoami").Refused()
	demoted.Run("task", "list", "demo").OK()
	demoted.Run("place", "create", "demo", "mine").Refused("denied")
	revoked.Run("repo", "show", "demo").Refused()
	for _, repo := range []string{"demo", "deleted"} {
		kept.Run("place", "create", repo, "mine").OK()
	}
	if left := rig.JSON[[]api.Token](kept, "token", "list"); len(left) > 0 {
		t.Errorf("the tokens %v are back", left)
	}
}

func TestRotateKeyReplacesTheKeyOfTheSecrets(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo").OK()
	f.Admin.Run("webhook", "add", "demo", "http://"+f.HTTP+"/healthz", "--kind", "task-opened").OK()
	f.Stop()
	path := filepath.Join(f.Data, "vault_key")
	leaked := readFile(t, path)
	bailey(t, f, "rotate-key", "--data", f.Data).OK()
	if said := bailey(t, f, "doctor", "--data", f.Data).Stdout; !strings.Contains(said, "it opens 1 secret") || len(readFile(t, path)) != len(leaked) {
		t.Errorf("with the new key: %s", said)
	}
	must(t, os.WriteFile(path, leaked, 0o600))
	if said := bailey(t, f, "doctor", "--data", f.Data).Stdout; !strings.Contains(said, "does not open the secret") {
		t.Errorf("with the old key: %s", said)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}
