package forge

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// nextKeyFile exists only while a rotation is under way.
const nextKeyFile = "forge_key.next"

// RotateKey gives a stopped forge a new key, and returns its public half. The old key signs each ledger over to it.
// The keys that the forge holds for actors are replaced too.
func RotateKey(ctx context.Context, data string) (string, error) {
	data, lock, err := lockStopped(data)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	store, err := accounts.Open(ctx, filepath.Join(data, accounts.File))
	if err != nil {
		return "", err
	}
	defer store.Close()
	if err := checkNoneAwaited(ctx, data, store); err != nil {
		return "", err
	}
	old, err := loadForgeKey(data)
	if err != nil {
		return "", err
	}
	storage, err := refs.NewStorage(ctx, refs.Config{Key: old})
	dirs, globErr := fs.Glob(os.DirFS(data), "repos/*.git")
	for _, dir := range dirs {
		if err = cmp.Or(err, globErr); err == nil {
			err = checkAllSent(storage, filepath.Join(data, dir))
		}
	}
	if err != nil {
		return "", err
	}
	next, err := loadNextKey(data)
	if err == nil {
		err = store.SigningKeys.RotateSigningKeys(ctx, ssh.FingerprintSHA256(next.PublicKey()))
	}
	for _, dir := range dirs {
		if err == nil {
			err = storage.Rotate(ctx, filepath.Join(data, dir), next)
		}
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(data, forgeKeyFile)
	_ = os.Remove(filepath.Join(data, nextKeyFile+".pub")) // one that stays misleads nobody
	if err := durable.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(next.PublicKey())); err != nil {
		return "", err
	}
	return refs.KeyLine(next.PublicKey()), cmp.Or(os.Rename(filepath.Join(data, nextKeyFile), path), durable.Sync(data))
}

// checkNoneAwaited refuses to sign entries whose numbers a restored home's followers may know for others.
func checkNoneAwaited(ctx context.Context, data string, store *accounts.Store) error {
	_, unmarked := os.Stat(filepath.Join(data, core.RestoredMark))
	shares, err := store.Peers.Shares(ctx, "")
	for _, share := range shares {
		if share.Awaited || unmarked == nil {
			return fault.New(fault.Conflict, "the forge was restored, and %s may hold newer entries of %s", share.Peer, share.Repo).
				Hint("start the forge and run `repo sync %s`, or go on without them by `repo epoch %[1]s --yes`; then stop it, and try again", share.Repo)
		}
	}
	return err
}

// checkAllSent refuses to strand work: a home takes only entries signed by the key that it has pinned.
func checkAllSent(storage *refs.Storage, dir string) error {
	r, err := storage.Open(dir)
	if err != nil {
		return err
	}
	defer r.Close()
	waiting, _, err := r.Replication.Outbox()
	if len(waiting) > 0 {
		return fault.New(fault.Conflict, "%s has local work that its home has not taken", dir).Hint("start the forge, run `repo sync`, stop it, and try again")
	}
	return err
}

// loadNextKey goes on with the key of a rotation that was cut short, if there is one.
func loadNextKey(data string) (ssh.Signer, error) {
	path := filepath.Join(data, nextKeyFile)
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return makeKeyPair(path, "bailey forge")
	} else if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(saved)
}
