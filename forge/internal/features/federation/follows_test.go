package federation

import (
	"crypto/ed25519"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestADamagedCopyBarsOnlyASecondCopyOfItself(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir := t.Context(), t.TempDir()
	store, err := accounts.Open(ctx, filepath.Join(dir, accounts.File))
	check(err)
	defer store.Close()
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	check(err)
	h, err := host.New(ctx, host.Config{Dir: dir, Key: key, Accounts: store, Log: slog.New(slog.DiscardHandler)})
	check(err)
	defer h.Close()
	_, err = store.Actors.AddActor(ctx, accounts.NewActor{Name: "admin", Kind: accounts.Human, Admin: true})
	check(err)
	check(store.Repos.AddRepo(ctx, accounts.Repo{Name: "damaged", Dir: "missing.git"}, "admin"))
	check(store.Peers.SetFollow(ctx, accounts.Follow{Repo: "damaged", Peer: "home", Remote: "demo"}))

	svc := New(Config{Host: h, Store: store.Peers})
	for remote, allowed := range map[string]bool{"demo": false, "other": true} {
		if err := svc.checkNotFollowed(ctx, accounts.Follow{Repo: "copy", Peer: "home", Remote: remote}, object.ID{}); (err == nil) != allowed {
			t.Errorf("following %s: %v", remote, err)
		}
	}
}
