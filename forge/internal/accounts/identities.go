package accounts

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
)

// LinkStore links humans to the subjects of single sign-on.
type LinkStore struct{ *database }

// BySSO is the name of the sessions that single sign-on has opened.
const BySSO = "sso"

// maxSubject is OpenID Connect's own limit.
const maxSubject = 255

// Link ties a human to their subject at a provider. Only the subject is fixed and unique there:
// a name or an address can be changed, or given to someone else.
type Link struct{ Actor, Subject string }

// AddLink lets a subject sign in as a human.
func (s LinkStore) AddLink(ctx context.Context, issuer string, link Link) error {
	if len(link.Subject) > maxSubject {
		return fault.New(fault.Invalid, "a subject is at most %d characters", maxSubject).Hint("the forge shows it to them when they first try to sign in")
	}
	return s.audited(ctx, "sso link", link.Actor, link.Subject+" at "+issuer, func(tx *sql.Tx) error {
		actor, err := actorIn(ctx, tx, link.Actor)
		if err != nil {
			return err
		}
		if actor.Kind != Human {
			return fault.New(fault.Invalid, "%s is an agent, and single sign-on is for humans", actor.Name).Hint("give it a token with `token create NAME --as %s`", actor.Name)
		}
		taken := fault.New(fault.Conflict, "%s or that subject is already linked", actor.Name).Hint("see `sso list`, and undo the old link with `sso unlink NAME`")
		return changeRows(ctx, tx, taken, "INSERT INTO identities (issuer, subject, actor) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", issuer, link.Subject, actor.Name)
	})
}

// RemoveLink also ends the sessions that the link opened.
func (s LinkStore) RemoveLink(ctx context.Context, actor string) error {
	return s.audited(ctx, "sso unlink", actor, "", func(tx *sql.Tx) error {
		missing := fault.New(fault.NotFound, "%s is not linked", quote(actor)).Hint("`sso list` shows who is")
		if err := changeRows(ctx, tx, missing, "DELETE FROM identities WHERE actor = ?", actor); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM tokens WHERE actor = ? AND kind != ? AND name = ?", actor, APIToken, BySSO)
		return err
	})
}

// Links lists the humans who can sign in through an issuer.
func (s LinkStore) Links(ctx context.Context, issuer string) ([]Link, error) {
	return readAll(ctx, s.database, func(r row) (link Link, err error) {
		err = r.Scan(&link.Actor, &link.Subject)
		return link, err
	}, "SELECT actor, subject FROM identities WHERE issuer = ? ORDER BY actor", issuer)
}

// ActorBySubject finds the human whom a subject is linked to, whether or not they are active.
func (s LinkStore) ActorBySubject(ctx context.Context, issuer, subject string) (Actor, error) {
	actor, err := readOne(ctx, s.database, scanActor, selectActors+"JOIN identities i ON i.actor = a.name WHERE i.issuer = ? AND i.subject = ?", issuer, subject)
	if errors.Is(err, sql.ErrNoRows) {
		err = fault.New(fault.Denied, "the provider knows you as %q, which is linked to nobody here", subject).
			Hint("send that subject to an admin, who runs `sso link NAME SUBJECT`")
	}
	return actor, err
}
