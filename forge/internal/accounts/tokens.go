package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"github.com/bailey-forge/bailey/internal/fault"
)

// TokenStore holds tokens, sessions and login links.
type TokenStore struct{ *database }

// TokenKind says where a token is accepted. No kind passes for another.
type TokenKind string

// The kinds of token.
const (
	APIToken  TokenKind = "api"     // git over HTTP, the JSON API and MCP
	Session   TokenKind = "session" // a browser's cookie
	LoginLink TokenKind = "link"    // exchanged for a session, once

	// The Name of each of these two is the forge's name for one preview.
	PreviewSession TokenKind = "preview"      // a browser's cookie for that preview's host
	PreviewLink    TokenKind = "preview-link" // exchanged for such a session, once
)

// How long a sign-in lasts.
const (
	LinkLife           = 10 * time.Minute
	SessionLife        = 14 * 24 * time.Hour
	PreviewSessionLife = 12 * time.Hour
)

const (
	maxTokens    = 1000 // of one kind, for one actor
	maxTokenName = 100
	// Past this many at once, an actor gets one token a second. Each is a line in the audit log, which no quota covers.
	tokenBurst = 2 * maxTokens
	// keepExpired is how long an expired token is still told from an unknown one.
	keepExpired = 7 * 24 * time.Hour
	// secretPrefix lets a scanner recognise a token that has leaked.
	secretPrefix = "bailey_"
)

// Token is all that is kept of a secret, besides its hash.
type Token struct {
	ID          string
	Kind        TokenKind
	Actor, Name string
	// Parent is the API token that led to this one, if any. This one ends no later than that does,
	// so that whoever holds a leaked token cannot keep a way in after it is revoked.
	Parent string
	// Key is the fingerprint of the SSH key that led to this one, if any. This one ends when that is removed.
	Key              string
	Created, Expires time.Time
}

// hashOf needs no salt or stretching: a secret is 130 random bits.
func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	return sum[:]
}

// AddToken sets a token's ID and Created, and returns its secret, which cannot be had again.
func (s TokenStore) AddToken(ctx context.Context, t Token) (added Token, secret string, err error) {
	if t.Kind != PreviewLink && utf8.RuneCountInString(t.Name) > maxTokenName {
		return added, "", fault.New(fault.Limit, "a token's name is at most %d characters", maxTokenName).Hint("use a short label, like laptop")
	}
	if pace, _ := s.tokenPaces.LoadOrStore(t.Actor, rate.NewLimiter(1, tokenBurst)); !pace.(*rate.Limiter).Allow() {
		return added, "", fault.New(fault.Limit, "%s is past the limit of one new token a second", t.Actor).Hint("keep a token, and use it again")
	}
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		added, secret, err = insertToken(ctx, tx, t)
		return err
	})
	return added, secret, err
}

func insertToken(ctx context.Context, tx *sql.Tx, t Token) (Token, string, error) {
	secret := secretPrefix + rand.Text()
	t.ID, t.Created = strings.ToLower(rand.Text()[:12]), time.Now().UTC().Truncate(time.Microsecond)
	t.Expires = t.Expires.UTC().Truncate(time.Microsecond)
	if t.Parent != "" {
		parent, err := scanToken(tx.QueryRowContext(ctx, selectTokens+"WHERE id = ?", t.Parent))
		if err != nil {
			return t, "", err
		}
		if parent.Expires.Before(t.Expires) {
			t.Expires = parent.Expires
		}
	}
	if _, err := tx.ExecContext(ctx, "DELETE FROM tokens WHERE expires < ?", t.Created.Add(-keepExpired).UnixMicro()); err != nil {
		return t, "", err
	}
	full := fault.New(fault.Limit, "%s has reached the limit of %d live tokens of the kind %s", t.Actor, maxTokens, t.Kind).
		Hint("see them with `token list --kind %s`, and end some with `token revoke ID`", t.Kind)
	err := changeRows(ctx, tx, full, `
		INSERT INTO tokens (id, hash, kind, actor, name, parent, created, expires, key)
		SELECT ?1, ?2, ?3, ?4, ?5, nullif(?6, ''), ?7, ?8, nullif(?10, '')
		WHERE (SELECT count(*) FROM tokens WHERE actor = ?4 AND kind = ?3 AND expires > ?7) < ?9`,
		t.ID, hashOf(secret), t.Kind, t.Actor, t.Name, t.Parent, t.Created.UnixMicro(), t.Expires.UnixMicro(), maxTokens, t.Key)
	if err != nil {
		return t, "", err
	}
	return t, secret, audit(ctx, tx, "token create", t.Actor, t.describe())
}

func (t Token) describe() string { return string(t.Kind) + " " + t.ID }

const selectTokens = "SELECT id, kind, actor, name, coalesce(parent, ''), coalesce(key, ''), created, expires FROM tokens "

func scanToken(r row) (t Token, err error) {
	var created, expires int64
	err = r.Scan(&t.ID, &t.Kind, &t.Actor, &t.Name, &t.Parent, &t.Key, &created, &expires)
	t.Created, t.Expires = time.UnixMicro(created).UTC(), time.UnixMicro(expires).UTC()
	return t, err
}

// Ended is the refusal for a secret of this kind that is no good, or no good any more.
func (k TokenKind) Ended() error {
	const again = "run `bailey login`, and open the link that it prints"
	const fromItsPlace = "open it from its Place's page, or with a new link from `bailey place preview REPO PLACE`"
	switch k {
	case Session:
		return fault.New(fault.Denied, "your session has ended").Hint(again)
	case LoginLink:
		return fault.New(fault.Denied, "this sign-in link has been used, has expired or is incomplete").Hint(again)
	case PreviewSession:
		return fault.New(fault.Denied, "you are not signed in to this preview").Hint(fromItsPlace)
	case PreviewLink:
		return fault.New(fault.Denied, "this link to a preview has been used, has expired or is incomplete").Hint(fromItsPlace)
	default:
		return fault.New(fault.Denied, "this token is unknown, revoked or expired").Hint("make a new one with `token create NAME`")
	}
}

// TokenBySecret finds a token that is good at this moment.
func (s TokenStore) TokenBySecret(ctx context.Context, kind TokenKind, secret string) (Token, error) {
	t, err := readOne(ctx, s.database, scanToken, selectTokens+"WHERE hash = ? AND kind = ?", hashOf(secret), kind)
	switch expired := !time.Now().Before(t.Expires); {
	case errors.Is(err, sql.ErrNoRows), err == nil && expired && kind != APIToken:
		return Token{}, kind.Ended()
	case err == nil && expired:
		return Token{}, fault.New(fault.Denied, "the token %s expired at %s", t.ID, t.Expires.Format(time.RFC3339)).
			Hint("make a new one with `token create NAME`")
	}
	return t, err
}

// Redeem turns a login link, or a preview's, into a session. Of any number of tries, one succeeds.
func (s TokenStore) Redeem(ctx context.Context, link Token) (session Token, secret string, err error) {
	from, kind, life := LoginLink, Session, SessionLife
	if link.Kind == PreviewLink {
		from, kind, life = PreviewLink, PreviewSession, PreviewSessionLife
	}
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		if err := changeRows(ctx, tx, from.Ended(), "DELETE FROM tokens WHERE id = ? AND kind = ?", link.ID, from); err != nil {
			return err
		}
		session, secret, err = insertToken(ctx, tx,
			Token{Kind: kind, Actor: link.Actor, Name: link.Name, Parent: link.Parent, Key: link.Key, Expires: time.Now().Add(life)})
		return err
	})
	return session, secret, err
}

// NoToken is the error for an ID that no token has, and for a token that the caller may not see.
func NoToken() error {
	return fault.New(fault.NotFound, "you have no token with that ID").Hint("`token list` shows the IDs")
}

// Token finds a token by its ID, even if it has expired.
func (s TokenStore) Token(ctx context.Context, id string) (Token, error) {
	t, err := readOne(ctx, s.database, scanToken, selectTokens+"WHERE id = ?", strings.ToLower(strings.TrimSpace(id)))
	if errors.Is(err, sql.ErrNoRows) {
		err = NoToken()
	}
	return t, err
}

// Tokens lists an actor's live tokens of one kind, newest first.
func (s TokenStore) Tokens(ctx context.Context, actor string, kind TokenKind) ([]Token, error) {
	return readAll(ctx, s.database, scanToken, selectTokens+"WHERE actor = ? AND kind = ? AND expires > ? ORDER BY seq DESC",
		actor, kind, time.Now().UnixMicro())
}

// RevokeToken ends a token, and all that it led to.
func (s TokenStore) RevokeToken(ctx context.Context, t Token) error {
	return s.audited(ctx, "token revoke", t.Actor, t.describe(), func(tx *sql.Tx) error {
		return changeRows(ctx, tx, NoToken(), "DELETE FROM tokens WHERE id = ?", t.ID)
	})
}
