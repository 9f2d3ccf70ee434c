// Package upkeep changes a stopped forge from its host: a new admin, a new key, or a damaged record set aside.
package upkeep

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/forge/keyfile"
)

// AddAdmin is the way back in when no admin has a key any more. keyFile is the path of a public key.
// The forge must be stopped, so that a newer binary cannot change the accounts' format under it.
func AddAdmin(ctx context.Context, data, name, keyFile string) (api.Actor, error) {
	key, err := keyfile.ReadPublic(keyFile, "--key")
	if err != nil {
		return api.Actor{}, err
	}
	data, lock, err := datadir.LockStopped(data)
	if err != nil {
		return api.Actor{}, err
	}
	defer lock.Close()
	store, err := accounts.Open(ctx, filepath.Join(data, accounts.File))
	if err != nil {
		return api.Actor{}, err
	}
	added, err := store.Actors.AddActor(accounts.By(ctx, "", "add-admin"), accounts.NewActor{Name: name, Kind: accounts.Human, Admin: true, Key: &key})
	return view.Actor(added), errors.Join(err, store.Close())
}
