// Package vault encrypts the credentials that a forge must be able to use again, such as a
// provider's key. Its own key is a file beside the accounts, so a copy of those alone reveals none.
//
// A sealed secret is a version byte, then the nonce, ciphertext and tag of AES-256-GCM.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
)

// KeyFile is the key's name in the data directory. It is made with the first secret.
// During a rotation it holds several keys, the newest first.
const KeyFile = "vault_key"

const (
	version = 1
	keySize = 32
)

// Vault seals and opens one forge's secrets. It is safe for concurrent use.
type Vault struct {
	path string

	mu   sync.Mutex
	keys []byte
}

// In returns the vault of a data directory.
func In(dir string) *Vault { return &Vault{path: filepath.Join(dir, KeyFile)} }

// Fleeting returns a vault whose key is in memory alone, and so in no backup.
func Fleeting() *Vault { return &Vault{keys: newKey()} }

// Seal encrypts a secret. The label says what it is for, like "model admin:openai", and
// [Vault.Open] needs the same one, so that a secret moved to another row is of no use there.
func (v *Vault) Seal(label, secret string) ([]byte, error) {
	keys, err := v.load(true)
	if err != nil {
		return nil, err
	}
	aead, err := newAEAD(keys[:keySize])
	if err != nil {
		return nil, err
	}
	return aead.Seal([]byte{version}, nil, []byte(secret), []byte(label)), nil
}

// Open decrypts what [Vault.Seal] returned.
func (v *Vault) Open(label string, sealed []byte) (string, error) {
	if len(sealed) == 0 || sealed[0] != version {
		return "", fault.New(fault.Conflict, "the secret of %s is in a format that this Bailey does not know", label).Hint("run the newer Bailey that stored it")
	}
	keys, err := v.load(false)
	if err != nil {
		return "", err
	}
	for key := range slices.Chunk(keys, keySize) {
		aead, err := newAEAD(key)
		if err != nil {
			return "", err
		}
		if secret, err := aead.Open(nil, nil, sealed[1:], []byte(label)); err == nil {
			return string(secret), nil
		}
	}
	return "", fault.New(fault.Conflict, "the forge's %s does not open the secret of %s", KeyFile, label).Hint(recovery)
}

// Rotate replaces the key of a stopped forge's vault, if it has one. reseal must open each secret and seal it again.
// The file keeps the old key until that is done, so every secret opens wherever a crash comes.
func Rotate(dir string, reseal func(*Vault) error) error {
	v := In(dir)
	if _, err := os.Stat(v.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := v.load(false)
	if err != nil {
		return err
	}
	v.keys = append(newKey(), old...)
	if err := durable.WriteFile(v.path, v.keys); err != nil {
		return err
	}
	if err := reseal(v); err != nil {
		return err
	}
	return durable.WriteFile(v.path, v.keys[:keySize])
}

const recovery = "an admin can put " + KeyFile + " back from a backup and restart the forge; or remove what holds the secret, and add it again"

func (v *Vault) load(create bool) ([]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.keys != nil {
		return v.keys, nil
	}
	key, err := os.ReadFile(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, fault.New(fault.Conflict, "the forge's %s is missing", KeyFile).Hint(recovery)
		}
		key = newKey()
		err = durable.WriteFile(v.path, key)
	}
	if err != nil {
		return nil, err
	}
	if len(key) == 0 || len(key)%keySize != 0 {
		return nil, fault.New(fault.Conflict, "the forge's %s is damaged", KeyFile).Hint("an admin can put it back from a backup")
	}
	v.keys = key
	return key, nil
}

func newKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
