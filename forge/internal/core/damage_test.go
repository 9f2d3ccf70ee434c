package core

import (
	"crypto/ed25519"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(key))
}

// withDamage is an admin's call to a forge with the repositories sound and damaged. The caller closes the Core.
func withDamage(t *testing.T) *Call {
	c := must(Open(t.Context(), Config{Dir: t.TempDir(), Key: newKey(), Log: slog.New(slog.DiscardHandler)}))
	admin := must(c.Accounts.Actors.AddActor(t.Context(), accounts.NewActor{Name: "admin", Kind: accounts.Human, Admin: true}))
	call := &Call{Core: c, Identity: Identity{Account: admin}}
	must(call.CreateRepo(t.Context(), "sound", "main", false))
	dir := c.repoPath(must(call.CreateRepo(t.Context(), "damaged", "main", false)).Dir)
	must(0, errors.Join(os.RemoveAll(filepath.Join(dir, "objects")), os.WriteFile(filepath.Join(dir, "objects"), nil, 0o600),
		os.MkdirAll(filepath.Join(dir, "bailey", "tmp", "left-by-a-crash"), 0o700)))
	return call
}

func TestAForgeStartsWithADamagedRepository(t *testing.T) {
	before := withDamage(t)
	must(0, before.Close())
	c, err := Open(t.Context(), before.Config)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for name, opens := range map[string]bool{"sound": true, "damaged": false} {
		if err := c.withRepo(t.Context(), name, func(*Repo) error { return nil }); (err == nil) != opens {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

func TestAPeerIsRemovedWhateverBecameOfAnothersRepository(t *testing.T) {
	c, ctx := withDamage(t), t.Context()
	defer c.Close()
	for _, name := range []string{"awaited", "other"} {
		must(0, c.AddPeer(ctx, accounts.Peer{Name: name, Address: "127.0.0.1:0", Key: newKey().PublicKey()}, false))
	}
	must(0, errors.Join(c.Accounts.Peers.Share(ctx, "damaged", "awaited", accounts.Reader), c.Accounts.Peers.AwaitPeers(ctx)))
	if err := c.RemovePeer(ctx, "other"); err != nil {
		t.Error(err)
	}
}

func TestADamagedCopyBarsOnlyASecondCopyOfItself(t *testing.T) {
	c, ctx := withDamage(t), t.Context()
	defer c.Close()
	must(0, c.Accounts.Peers.SetFollow(ctx, accounts.Follow{Repo: "damaged", Peer: "home", Remote: "demo"}))
	for remote, allowed := range map[string]bool{"demo": false, "other": true} {
		if err := c.checkNotFollowed(ctx, accounts.Follow{Repo: "copy", Peer: "home", Remote: remote}, object.ID{}); (err == nil) != allowed {
			t.Errorf("following %s: %v", remote, err)
		}
	}
}
