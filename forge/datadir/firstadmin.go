package datadir

import (
	"context"
	"os"
	"os/user"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/keyfile"
)

// FirstAdmin is who was added on a forge's first start. It is zero on any later one.
type FirstAdmin struct {
	Name, KeyFile string
	MadeKey       bool
}

// AddFirstAdmin gives a forge without actors its admin. The name and the public key default to the current user's.
func AddFirstAdmin(ctx context.Context, store *accounts.Store, name, keyFile string) (first FirstAdmin, err error) {
	if started, err := store.Actors.HasActors(ctx); started || err != nil {
		return first, err
	}
	first.Name, first.KeyFile = name, keyFile
	if name == "" {
		login := os.Getenv("USER")
		if current, err := user.Current(); err == nil {
			login = current.Username
		}
		first.Name = accounts.SuggestActorName(login)
	}
	if keyFile == "" {
		if first.KeyFile, first.MadeKey, err = keyfile.Own(); err != nil {
			return first, err
		}
	}
	key, err := keyfile.ReadPublic(first.KeyFile, "--admin-key")
	if err != nil {
		return first, err
	}
	_, err = store.Actors.AddActor(ctx, accounts.NewActor{Name: first.Name, Kind: accounts.Human, Admin: true, Key: &key})
	return first, err
}
