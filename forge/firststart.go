package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
)

// maxKeyFile is far above any key, and stops a device that never ends.
const maxKeyFile = 1 << 20

// firstStart is what was set up, if this start was the first.
type firstStart struct {
	admin, keyFile string
	madeKey        bool
}

func addFirstAdmin(ctx context.Context, store *accounts.Store, config Config) (first firstStart, err error) {
	if started, err := store.Actors.HasActors(ctx); started || err != nil {
		return first, err
	}
	first.admin, first.keyFile = config.Admin, config.AdminKey
	if first.admin == "" {
		name := os.Getenv("USER")
		if current, err := user.Current(); err == nil {
			name = current.Username
		}
		first.admin = accounts.SuggestActorName(name)
	}
	if first.keyFile == "" {
		if first.keyFile, first.madeKey, err = ownPublicKey(); err != nil {
			return first, err
		}
	}
	key, err := readPublicKey(first.keyFile, "--admin-key")
	if err == nil {
		_, err = store.Actors.AddActor(ctx, accounts.NewActor{Name: first.admin, Kind: accounts.Human, Admin: true, Key: &key})
	}
	return first, err
}

func defaultIdentity() string { return filepath.Join(homeDir(), ".ssh", "id_ed25519") }

// ownPublicKey finds a key that ssh offers by default, or makes one.
func ownPublicKey() (path string, made bool, err error) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa", "ed25519_sk", "ecdsa_sk"} {
		path = filepath.Join(homeDir(), ".ssh", "id_"+kind+".pub")
		if _, err := os.Stat(path); err == nil {
			return path, false, nil
		}
	}
	private := defaultIdentity()
	if _, err := os.Lstat(private); !errors.Is(err, fs.ErrNotExist) {
		return "", false, fault.New(fault.NotFound, "%s has no .pub file beside it", private).
			Hint("run `ssh-keygen -y -f %[1]s > %[1]s.pub`, or give --admin-key FILE.pub", shellquote.Join(private))
	}
	_, err = makeKeyPair(private, "")
	return private + ".pub", true, err
}

func readKeyFile(path, flag string) ([]byte, error) {
	saved, err := readFile(path, maxKeyFile)
	if err != nil {
		// The path is not repeated: it may be a key, pasted where its file belongs.
		return nil, fault.New(fault.NotFound, "cannot read the file that %s names: %v", flag, cmp.Or(errors.Unwrap(err), err)).
			Hint("give the path of a public key, such as ~/.ssh/id_ed25519.pub")
	}
	return saved, nil
}

func readPublicKey(path, flag string) (accounts.Key, error) {
	saved, err := readKeyFile(path, flag)
	if err != nil {
		return accounts.Key{}, err
	}
	key, err := accounts.ParseKey(saved)
	if err != nil {
		return key, fmt.Errorf("%s: %w", flag, err)
	}
	return key, nil
}

// readFile reads up to one byte past limit, so that a parser can tell that there was more. "-" is standard input.
func readFile(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// Welcome says where the forge is, and what to type next.
func (f *Forge) Welcome() string {
	var out strings.Builder
	web := f.HTTPURL()
	if f.config.URL != "" {
		web += "  (listening on " + f.httpListener.Addr().String() + ")"
	}
	fmt.Fprintf(&out, "Bailey is running.\n\n  ssh   %s  (host key %s)\n  http  %s\n  data  %s\n",
		f.SSHURL(), ssh.FingerprintSHA256(f.core.Key.PublicKey()), web, f.config.Data)
	if first := f.firstStart; first.madeKey {
		fmt.Fprintf(&out, "  admin %s, with a new key, %s\n", first.admin, first.keyFile)
	} else if first.admin != "" {
		fmt.Fprintf(&out, "  admin %s, with the key %s\n", first.admin, first.keyFile)
	}
	host, port, _ := net.SplitHostPort(f.sshAddress())
	fmt.Fprintf(&out, `
Next, in another terminal and inside a git repository:

  %[1]s repo create demo
  git push %[2]s/demo HEAD
  %[1]s agent add agent1 --key - < agent1.pub
  %[1]s repo grant demo agent1 writer
  %[1]s help

To sign in with a browser, open the link that this prints:

  %[1]s login
`, fmt.Sprintf("ssh -p %s git@%s", port, host), f.SSHURL())
	return out.String()
}
