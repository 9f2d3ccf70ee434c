package accounts

import (
	"crypto/ed25519"
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

func TestAPeerRemovedUnderTheFirstReleaseKeepsItsName(t *testing.T) {
	const firstRelease = 7 // steps of the schema
	ctx, path := t.Context(), filepath.Join(t.TempDir(), File)
	peerWithNewKey := func() Peer {
		public, _, _ := ed25519.GenerateKey(nil)
		return Peer{Name: "b", Address: "b.example.com:2222", Key: must(ssh.NewPublicKey(public))}
	}
	removed, old := peerWithNewKey(), newStore(&database{db: must(sql.Open("sqlite", dataSource(path)))})
	check(old.migrate(ctx, migrations[:firstRelease]))
	check(old.write(ctx, func(tx *sql.Tx) error {
		return audit(ctx, tx, "peer add", removed.Name, removed.Address+" "+ssh.FingerprintSHA256(removed.Key))
	}))
	check(old.Close())

	s := openAt(t, path)
	refused(t, s.Peers.AddPeer(ctx, peerWithNewKey(), false), fault.Conflict, "removed peer")
	check(s.Peers.AddPeer(ctx, removed, false))
}
