package spine

import (
	"crypto/ed25519"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

func addKey(t *testing.T, f *rig.Forge, name, saved string) rig.Result {
	t.Helper()
	cmd := f.Admin.SSH("user", "add", name, "--key", "-")
	cmd.Stdin = strings.NewReader(saved)
	return rig.Run(t, cmd)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func asNotepadSaves(line string) string { return "\ufeff" + strings.TrimSpace(line) + "\r\n\r\n" }

func asPowerShellSaves(line string) string {
	saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(asNotepadSaves(line))))
	return string(saved)
}

func TestKeysOfEachKindSignIn(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	for kind, save := range map[string]func(string) string{"ed25519": asPowerShellSaves, "ecdsa": asNotepadSaves, "rsa": strings.TrimSpace} {
		user := f.Stranger(kind)
		user.Key = filepath.Join(t.TempDir(), "key")
		size := map[string]string{"ed25519": "256", "ecdsa": "384", "rsa": "2048"}[kind]
		rig.Run(t, exec.Command("ssh-keygen", "-q", "-t", kind, "-b", size, "-N", "", "-f", user.Key)).OK()
		addKey(t, f, kind, save(read(t, user.Key+".pub"))).OK()
		if who := rig.JSON[api.Actor](user, "whoami"); who.Name != kind {
			t.Errorf("the %s key signed in as %q", kind, who.Name)
		}
	}
}

// Signing in with one takes the hardware, so this stops at the fingerprint.
func TestSecurityKeyIsAccepted(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	public, _, _ := ed25519.GenerateKey(nil)
	key, err := ssh.ParsePublicKey(ssh.Marshal(struct {
		Kind        string
		Key         []byte
		Application string
	}{ssh.KeyAlgoSKED25519, public, "ssh:"}))
	if err != nil {
		t.Fatal(err)
	}
	addKey(t, f, "dev", asNotepadSaves(string(ssh.MarshalAuthorizedKey(key)))).OK()
	if keys := rig.JSON[[]api.Key](f.Admin, "key", "list", "dev"); len(keys) != 1 || keys[0].Fingerprint != ssh.FingerprintSHA256(key) {
		t.Errorf("got %+v", keys)
	}
}

func TestPrivateKeyIsRefusedAndNotEchoed(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	path := f.Stranger("dev").Key
	private := read(t, path)
	for _, result := range []rig.Result{
		addKey(t, f, "dev", private),
		f.Admin.Run("user", "add", "dev", "--key", private),
		rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "user", "add", "dev", "--key", path)),
		rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "serve", "--data", t.TempDir(), "--ssh", "127.0.0.1:0", "--http", "127.0.0.1:0", "--admin-key", path)),
	} {
		result.Refused("private")
		if body := strings.Split(private, "\n")[2]; strings.Contains(result.Stdout+result.Stderr+f.Log(), body) {
			t.Errorf("the key was echoed:\n%s", result.Stderr)
		}
	}
}
