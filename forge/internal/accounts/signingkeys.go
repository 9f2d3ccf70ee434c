package accounts

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"database/sql"

	"golang.org/x/crypto/ssh"
)

// SigningKeyStore holds the private keys with which the forge signs for its actors.
type SigningKeyStore struct{ *database }

const selectSigningKey = "SELECT signing_key FROM actors WHERE name = ?"

// SigningKey signs what the forge writes in an actor's name. It never leaves the forge.
func (s SigningKeyStore) SigningKey(ctx context.Context, actor string) (ed25519.PrivateKey, error) {
	return readOne(ctx, s.database, scanValue[[]byte], selectSigningKey, actor)
}

// Signer is [SigningKeyStore.SigningKey] in the form that signs commits.
func (s SigningKeyStore) Signer(ctx context.Context, actor string) (ssh.Signer, error) {
	key, err := s.SigningKey(ctx, actor)
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(key)
}

// DerivedKey is an actor's key for one purpose. It tells nothing of their signing key, and changes when that does.
func (s SigningKeyStore) DerivedKey(ctx context.Context, actor, purpose string) (ssh.Signer, error) {
	key, err := s.SigningKey(ctx, actor)
	if err != nil {
		return nil, err
	}
	seed, err := hkdf.Key(sha256.New, key.Seed(), nil, purpose, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed))
}

// PublicKey verifies what the forge signs for an actor now.
func (s SigningKeyStore) PublicKey(ctx context.Context, actor string) (ssh.PublicKey, error) {
	key, err := s.SigningKey(ctx, actor)
	if err != nil {
		return nil, err
	}
	return ssh.NewPublicKey(key.Public())
}

// RotateSigningKeys gives every actor a new signing key, as part of the forge's taking the key with this fingerprint.
// Only the public halves of the old ones are kept.
func (s SigningKeyStore) RotateSigningKeys(ctx context.Context, fingerprint string) error {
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
	current, err := scanValue[[]byte](tx.QueryRowContext(ctx, selectSigningKey, actor.Name))
	if err != nil {
		return err
	}
	old, err := ssh.NewPublicKey(ed25519.PrivateKey(current).Public())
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
func (s SigningKeyStore) RetiredKeys(ctx context.Context, actor string) ([]ssh.PublicKey, error) {
	return readAll(ctx, s.database, func(r row) (ssh.PublicKey, error) {
		wire, err := scanValue[[]byte](r)
		if err != nil {
			return nil, err
		}
		return ssh.ParsePublicKey(wire)
	}, "SELECT public FROM retired_keys WHERE actor = ?", actor)
}
