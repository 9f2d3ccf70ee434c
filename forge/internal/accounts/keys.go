package accounts

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Key is a public key that an actor signs in with.
type Key struct {
	Public      ssh.PublicKey
	Fingerprint string // "SHA256:...", as ssh-keygen -l prints it
	Comment     string
	Added       time.Time
}

// AddKey gives an actor one more key. The store sets its Fingerprint and Added.
func (s ActorStore) AddKey(ctx context.Context, actor string, key Key) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := actorIn(ctx, tx, actor); err != nil {
			return err
		}
		if err := insertKey(ctx, tx, actor, key); err != nil {
			return err
		}
		return audit(ctx, tx, "key add", actor, ssh.FingerprintSHA256(key.Public))
	})
}

func insertKey(ctx context.Context, tx *sql.Tx, actor string, key Key) error {
	if key.Public == nil {
		return errNoKey
	}
	key, err := newKey(key.Public.Marshal(), key.Comment)
	if err != nil {
		return err
	}
	// Public keys are public, so naming the holder would let anyone link a key to a name here.
	inUse := fault.New(fault.Conflict, "this key is already in use, and a key belongs to one actor").Hint(makeAKey)
	return changeRows(ctx, tx, inUse, `
		INSERT INTO keys (fingerprint, actor, public, comment, added) SELECT ?1, ?2, ?3, ?4, ?5
		WHERE NOT EXISTS (SELECT 1 FROM peers WHERE public = ?3) ON CONFLICT (fingerprint) DO NOTHING`,
		key.Fingerprint, actor, key.Public.Marshal(), key.Comment, time.Now().UnixMicro())
}

// Keys lists an actor's keys, newest first.
func (s ActorStore) Keys(ctx context.Context, actor string) ([]Key, error) {
	if _, err := s.Actor(ctx, actor); err != nil {
		return nil, err
	}
	return readAll(ctx, s.database, scanKey, "SELECT public, fingerprint, comment, added FROM keys WHERE actor = ? ORDER BY id DESC", actor)
}

func scanKey(r row) (key Key, err error) {
	var wire []byte
	var added int64
	if err := r.Scan(&wire, &key.Fingerprint, &key.Comment, &added); err != nil {
		return Key{}, err
	}
	key.Added = time.UnixMicro(added).UTC()
	key.Public, err = ssh.ParsePublicKey(wire)
	return key, err
}

// RemoveKey takes a key from an actor, with the tokens that it led to, unless no admin could sign in afterwards.
// The fingerprint's "SHA256:" is optional.
func (s ActorStore) RemoveKey(ctx context.Context, actor, fingerprint string) error {
	fingerprint = "SHA256:" + strings.TrimPrefix(strings.TrimSpace(fingerprint), "SHA256:")
	return s.audited(ctx, "key remove", actor, fingerprint, func(tx *sql.Tx) error {
		holder, err := actorIn(ctx, tx, actor)
		if err != nil {
			return err
		}
		missing := fault.New(fault.NotFound, "%s has no key with that fingerprint", holder.Name).
			Hint("`key list %s` shows the fingerprints", holder.Name)
		if err := changeRows(ctx, tx, missing, "DELETE FROM keys WHERE actor = ? AND fingerprint = ?", actor, fingerprint); err != nil {
			return err
		}
		return keepAnAdmin(ctx, tx, holder, fault.New(fault.Conflict, "this is the last key that an admin can sign in with").
			Hint("first add another with `key add %s --key KEY`", holder.Name))
	})
}

// ActorByKey finds the actor that holds a key, whether or not it is active.
func (s ActorStore) ActorByKey(ctx context.Context, fingerprint string) (Actor, error) {
	actor, err := readOne(ctx, s.database, scanActor, selectActors+"JOIN keys k ON k.actor = a.name WHERE k.fingerprint = ?", fingerprint)
	if errors.Is(err, sql.ErrNoRows) {
		err = fault.New(fault.NotFound, "this forge does not know that key").
			Hint("ask an admin, or an agent's owner, to add it with `key add NAME --key KEY`")
	}
	return actor, err
}
