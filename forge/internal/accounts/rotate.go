package accounts

import (
	"context"
	"crypto/ed25519"
	"database/sql"

	"golang.org/x/crypto/ssh"
)

// RotateSigningKeys gives every actor a new signing key, as part of the forge's taking the key with this fingerprint.
// Only the public halves of the old ones are kept.
func (s *Store) RotateSigningKeys(ctx context.Context, fingerprint string) error {
	return s.audited(ctx, "rotate-key", "forge", fingerprint, func(tx *sql.Tx) error {
		actors, err := queryAll(ctx, tx, scanActor, selectActors)
		if err != nil {
			return err
		}
		for _, actor := range actors {
			if err := replaceSigningKey(ctx, tx, actor); err != nil {
				return err
			}
		}
		return nil
	})
}

func replaceSigningKey(ctx context.Context, tx *sql.Tx, actor Actor) error {
	old, err := ssh.NewPublicKey(actor.SigningKey.Public())
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO retired_keys (actor, public) VALUES (?, ?)", actor.Name, old.Marshal()); err != nil {
		return err
	}
	_, next, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "UPDATE actors SET signing_key = ? WHERE name = ?", []byte(next), actor.Name)
	return err
}

// RetiredKeys lists the keys with which the forge once signed for an actor.
func (s *Store) RetiredKeys(ctx context.Context, actor string) ([]ssh.PublicKey, error) {
	return readAll(ctx, s, func(r row) (ssh.PublicKey, error) {
		wire, err := scanValue[[]byte](r)
		if err != nil {
			return nil, err
		}
		return ssh.ParsePublicKey(wire)
	}, "SELECT public FROM retired_keys WHERE actor = ?", actor)
}
