package upkeep

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/keyfile"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// nextKeyFile exists only while a rotation is under way.
const nextKeyFile = "forge_key.next"

// RotateKey gives a stopped forge a new key, and returns its public half. The old key signs each ledger over to it.
// The keys that the forge holds for actors are replaced too, and so is the vault's.
func RotateKey(ctx context.Context, data string) (string, error) {
	data, lock, err := datadir.LockStopped(data)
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
	old, err := datadir.LoadKey(data)
	if err != nil {
		return "", err
	}
	storage, err := refs.NewStorage(ctx, refs.Config{Key: old})
	if err != nil {
		return "", err
	}
	dirs, err := fs.Glob(os.DirFS(data), datadir.ReposDir+"/*.git")
	if err != nil {
		return "", err
	}
	for _, dir := range dirs {
		if err := checkAllSent(storage, filepath.Join(data, dir)); err != nil {
			return "", err
		}
	}
	if err := vault.Rotate(data, func(v *vault.Vault) error { return store.Reseal(ctx, v) }); err != nil {
		return "", err
	}
	next, err := keyfile.LoadForgeKey(filepath.Join(data, nextKeyFile)) // a rotation that was cut short has left one
	if err != nil {
		return "", err
	}
	if err := store.SigningKeys.RotateSigningKeys(ctx, ssh.FingerprintSHA256(next.PublicKey())); err != nil {
		return "", err
	}
	for _, dir := range dirs {
		if err := storage.Rotate(ctx, filepath.Join(data, dir), next); err != nil {
			return "", err
		}
	}
	path := filepath.Join(data, datadir.KeyFile)
	_ = os.Remove(filepath.Join(data, nextKeyFile+".pub")) // nothing reads it, so it does no harm if it stays
	if err := durable.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(next.PublicKey())); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(data, nextKeyFile), path); err != nil {
		return "", err
	}
	return refs.KeyLine(next.PublicKey()), durable.Sync(data)
}

// checkNoneAwaited refuses to write to a restored forge's ledgers while its followers may hold newer entries.
func checkNoneAwaited(ctx context.Context, data string, store *accounts.Store) error {
	_, unmarked := os.Stat(filepath.Join(data, host.RestoredMark))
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
