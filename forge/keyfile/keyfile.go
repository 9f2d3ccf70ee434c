// Package keyfile makes and reads the SSH key files that commands on a forge's host work with.
package keyfile

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/argfile"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
)

// maxKeyFile is far above any key, and stops a device that never ends.
const maxKeyFile = 1 << 20

// Create writes a new key pair, as ssh-keygen would.
func Create(path, comment string) (ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, comment)
	if err != nil {
		return nil, err
	}
	key, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return nil, err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	batch := durable.NewBatch(filepath.Dir(path))
	batch.Write(path, pem.EncodeToMemory(block))
	batch.Write(path+".pub", ssh.MarshalAuthorizedKey(key.PublicKey()))
	return key, batch.Commit()
}

// LoadForgeKey reads a forge's private key, or makes it if the file is missing.
func LoadForgeKey(path string) (ssh.Signer, error) {
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Create(path, "bailey forge")
	}
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(saved)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s is damaged: %v", path, err).Hint("put it back from a backup")
	}
	return key, nil
}

// DefaultIdentity is the private key that [Own] makes.
func DefaultIdentity() string {
	home, _ := os.UserHomeDir() // without one, the path is relative to the current folder
	return filepath.Join(home, ".ssh", "id_ed25519")
}

// Own finds a public key that ssh offers by default, or makes one.
func Own() (path string, made bool, err error) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa", "ed25519_sk", "ecdsa_sk"} {
		path = filepath.Join(filepath.Dir(DefaultIdentity()), "id_"+kind+".pub")
		if _, err := os.Stat(path); err == nil {
			return path, false, nil
		}
	}
	private := DefaultIdentity()
	if _, err := os.Lstat(private); !errors.Is(err, fs.ErrNotExist) {
		return "", false, fault.New(fault.NotFound, "%s has no .pub file beside it", private).
			Hint("run `ssh-keygen -y -f %[1]s > %[1]s.pub`, or give --admin-key FILE.pub", shellquote.Join(private))
	}
	_, err = Create(private, "")
	return private + ".pub", true, err
}

func read(path, flag string) ([]byte, error) {
	saved, err := argfile.Read(path, maxKeyFile)
	if err != nil {
		// The path is not repeated: it may be a key, pasted where its file belongs.
		if inPath, ok := errors.AsType[*os.PathError](err); ok {
			err = inPath.Err
		}
		return nil, fault.New(fault.NotFound, "cannot read the file that %s names: %v", flag, err).
			Hint("give the path of a public key, such as ~/.ssh/id_ed25519.pub")
	}
	return saved, nil
}

// ReadPublic reads the one public key in the file that a flag names.
func ReadPublic(path, flag string) (accounts.Key, error) {
	saved, err := read(path, flag)
	if err != nil {
		return accounts.Key{}, err
	}
	key, err := accounts.ParseKey(saved)
	if err != nil {
		return key, fmt.Errorf("%s: %w", flag, err)
	}
	return key, nil
}

// ReadAllPublic takes one key however it was saved, or several, one to a line.
func ReadAllPublic(path, flag string) (keys []ssh.PublicKey, err error) {
	saved, err := read(path, flag)
	if err != nil {
		return nil, err
	}
	parsed, err := accounts.ParseKeys(saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	for _, key := range parsed {
		keys = append(keys, key.Public)
	}
	return keys, nil
}
