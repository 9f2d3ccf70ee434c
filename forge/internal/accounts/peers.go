package accounts

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

// PeerStore holds the peers, and the repositories that are shared with them or followed from them.
type PeerStore struct{ *database }

// Peer is another forge. Its key is no actor's.
type Peer struct {
	Name, Address string
	Key           ssh.PublicKey
	Added         time.Time
}

// Share is a peer's role on a repository whose home is here.
type Share struct {
	Repo, Peer string
	Role       Role
	Awaited    bool // since a restore, the peer has yet to show that it has no newer entries
}

// Follow ties a repository here to its home.
type Follow struct{ Repo, Peer, Remote string }

// NoPeer is the error for a name that no peer has.
func NoPeer(name string) error {
	return fault.New(fault.NotFound, "no peer is named %s", quote(name)).Hint("an admin sees them with `peer list`, and adds one with `peer add`")
}

// AddPeer records a peer or, with replace, gives one another address and key, even one that has been removed.
func (s PeerStore) AddPeer(ctx context.Context, p Peer, replace bool) error {
	flaw := wordFlaw(p.Name)
	if flaw == "" && (strings.HasSuffix(p.Name, ".") || strings.HasSuffix(p.Name, ".lock") || strings.EqualFold(p.Name, "refs")) {
		flaw = "cannot start the name of a branch"
	}
	if flaw != "" {
		return fault.New(fault.Invalid, "the name %s %s", quote(p.Name), flaw).Hint("use a name like partner or team-b")
	}
	fingerprint := ssh.FingerprintSHA256(p.Key)
	return s.audited(ctx, "peer add", p.Name, p.Address+" "+fingerprint, func(tx *sql.Tx) error {
		held, err := scanValue[bool](tx.QueryRowContext(ctx,
			"SELECT EXISTS (SELECT 1 FROM keys WHERE fingerprint = ?) OR EXISTS (SELECT 1 FROM peers WHERE public = ? AND name != ?)", fingerprint, p.Key.Marshal(), p.Name))
		if err != nil {
			return err
		}
		if held {
			return fault.New(fault.Conflict, "this key is already in use, by an actor or another peer").Hint("give the output of `forge key` on the other forge")
		}
		if err := checkPeerName(ctx, tx, p.Name, fingerprint, replace); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, rememberPeerKey, p.Name, fingerprint); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO peers (name, address, public, added) VALUES (?, ?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET address = excluded.address, public = excluded.public`,
			p.Name, p.Address, p.Key.Marshal(), time.Now().UnixMicro())
		return err
	})
}

const rememberPeerKey = "INSERT OR IGNORE INTO peer_keys (name, fingerprint) VALUES (?, ?)"

// checkPeerName keeps a name for the forge that first had it, since a peer's Places, runs and followed repositories go by its name.
func checkPeerName(ctx context.Context, tx *sql.Tx, name, fingerprint string, replace bool) error {
	var present, known, sameKey bool
	err := tx.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT 1 FROM peers WHERE name = ?1), EXISTS (SELECT 1 FROM peer_keys WHERE name = ?1),
			EXISTS (SELECT 1 FROM peer_keys WHERE name = ?1 AND fingerprint = ?2)`, name, fingerprint).Scan(&present, &known, &sameKey)
	switch {
	case err != nil:
		return err
	case replace && !present && !known:
		return NoPeer(name)
	case !replace && present:
		return fault.New(fault.Conflict, "the peer name %s is already in use", quote(name)).
			Hint("choose another, or add --replace to change that peer's address and key")
	case !replace && known && !sameKey:
		return fault.New(fault.Conflict, "the name %s belongs to a removed peer with another key, whose Places and runs go by that name", quote(name)).
			Hint("choose another name; only if this is the same forge with a new key, add --replace")
	}
	return nil
}

// PeerKeys lists the fingerprints of the keys that a peer has had.
func (s PeerStore) PeerKeys(ctx context.Context, name string) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT fingerprint FROM peer_keys WHERE name = ?", name)
}

// Peers lists every peer, newest first.
func (s PeerStore) Peers(ctx context.Context) ([]Peer, error) {
	return readAll(ctx, s.database, func(r row) (p Peer, err error) {
		var wire []byte
		var added int64
		if err := r.Scan(&p.Name, &p.Address, &wire, &added); err != nil {
			return p, err
		}
		p.Added = time.UnixMicro(added).UTC()
		p.Key, err = ssh.ParsePublicKey(wire)
		return p, err
	}, "SELECT name, address, public, added FROM peers ORDER BY id DESC")
}

// RemovePeer also ends what is shared with it.
func (s PeerStore) RemovePeer(ctx context.Context, name string) error {
	return s.audited(ctx, "peer remove", name, "", func(tx *sql.Tx) error {
		wire, err := scanValue[[]byte](tx.QueryRowContext(ctx, "DELETE FROM peers WHERE name = ? RETURNING public", name))
		if errors.Is(err, sql.ErrNoRows) {
			return NoPeer(name)
		} else if err != nil {
			return err
		}
		key, err := ssh.ParsePublicKey(wire)
		if err != nil {
			return err
		}
		// A peer from before keys were remembered is known only from the audit log, which forgets.
		_, err = tx.ExecContext(ctx, rememberPeerKey, name, ssh.FingerprintSHA256(key))
		return err
	})
}

// Share gives a peer a role, or with an empty one takes it away.
func (s PeerStore) Share(ctx context.Context, repo, peer string, role Role) error {
	if role == "" {
		return s.audited(ctx, "repo unshare", repo, peer, func(tx *sql.Tx) error {
			return changeRows(ctx, tx, fault.New(fault.NotFound, "%s is not shared with %s", repo, peer).Hint("`repo show %s` lists its peers", repo),
				"DELETE FROM shares WHERE repo = ? AND peer = ?", repo, peer)
		})
	}
	return s.audited(ctx, "repo share", repo, peer+" "+string(role), func(tx *sql.Tx) error {
		if err := checkHoldsNoGrant(ctx, tx, repo, "shared with a peer"); err != nil {
			return err
		}
		return changeRows(ctx, tx, nil, "INSERT INTO shares (repo, peer, role) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET role = excluded.role", repo, peer, role)
	})
}

// Shares lists those of one repository or, given no name, of all.
func (s PeerStore) Shares(ctx context.Context, repo string) ([]Share, error) {
	return readAll(ctx, s.database, func(r row) (share Share, err error) {
		err = r.Scan(&share.Repo, &share.Peer, &share.Role, &share.Awaited)
		return share, err
	}, "SELECT repo, peer, role, awaited FROM shares WHERE ?1 = '' OR repo = ?1", repo)
}

// AwaitPeers marks every share, after a restore. The audit log is told, since it has lost its latest lines too.
func (s PeerStore) AwaitPeers(ctx context.Context) error {
	return s.audited(ctx, "restore", "forge", "changes after the backup are gone", func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "UPDATE shares SET awaited = 1")
	})
}

// HeardFrom clears the mark of one peer or, given no name, of all.
func (s PeerStore) HeardFrom(ctx context.Context, repo, peer string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "UPDATE shares SET awaited = 0 WHERE repo = ?1 AND (?2 = '' OR peer = ?2)", repo, peer)
	})
}

// SetFollow records where a repository's home is, or with no peer that it is here.
func (s PeerStore) SetFollow(ctx context.Context, f Follow) error {
	if f.Peer == "" {
		return s.audited(ctx, "repo adopt", f.Repo, "", func(tx *sql.Tx) error {
			return changeRows(ctx, tx, nil, "DELETE FROM follows WHERE repo = ?", f.Repo)
		})
	}
	return s.audited(ctx, "repo follow", f.Repo, f.Peer+" "+f.Remote, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "REPLACE INTO follows (repo, peer, remote) VALUES (?, ?, ?)", f.Repo, f.Peer, f.Remote)
	})
}

// Follows lists the repositories whose homes are elsewhere.
func (s PeerStore) Follows(ctx context.Context) ([]Follow, error) {
	return readAll(ctx, s.database, func(r row) (f Follow, err error) {
		err = r.Scan(&f.Repo, &f.Peer, &f.Remote)
		return f, err
	}, "SELECT repo, peer, remote FROM follows")
}
