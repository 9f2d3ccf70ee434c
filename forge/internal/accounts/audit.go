package accounts

import (
	"context"
	"database/sql"
	"time"
)

// AuditStore holds the log of changes to the accounts.
type AuditStore struct{ *database }

// A line is removed only when it is both old and far behind, so that no flood of changes can push evidence out.
const (
	keepAuditLines = 1_000_000
	keepAuditFor   = 366 * 24 * time.Hour
)

// Event is one line of the audit log. It holds names, and never a secret.
type Event struct {
	Seq               int
	Time              time.Time
	Actor, Credential string // who made the change, and with which key or token; empty for the forge itself
	Action            string // named after the command, such as "key add"
	Subject, Detail   string
}

type author struct{ actor, credential string }

// By names the author of the changes that are made under the returned context.
func By(ctx context.Context, actor, credential string) context.Context {
	return context.WithValue(ctx, author{}, author{actor, credential})
}

// audit logs a change inside its own transaction, so that neither is ever there without the other.
func audit(ctx context.Context, tx *sql.Tx, action, subject, detail string) error {
	by, _ := ctx.Value(author{}).(author)
	_, err := tx.ExecContext(ctx, "INSERT INTO audit (time, actor, credential, action, subject, detail) VALUES (?, ?, ?, ?, ?, ?)",
		time.Now().UnixMicro(), by.actor, by.credential, action, subject, detail)
	if err != nil {
		return err
	}
	// Two for each that is added, so that the log shrinks again after a busy year.
	_, err = tx.ExecContext(ctx, `
		DELETE FROM audit WHERE seq IN (SELECT seq FROM audit ORDER BY seq LIMIT 2)
		AND seq <= (SELECT max(seq) FROM audit) - ? AND time < ?`, keepAuditLines, time.Now().Add(-keepAuditFor).UnixMicro())
	return err
}

// audited is [Store.write] for a change whose line in the audit log is known beforehand.
func (s *database) audited(ctx context.Context, action, subject, detail string, change func(*sql.Tx) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return audit(ctx, tx, action, subject, detail)
	})
}

// Note logs an action that changes nothing in the accounts, such as opening a shell.
func (s AuditStore) Note(ctx context.Context, action, subject, detail string) error {
	return s.write(ctx, func(tx *sql.Tx) error { return audit(ctx, tx, action, subject, detail) })
}

// Events lists a part of the audit log, newest first. Only the oldest lines are ever removed, so an offset is a distance in Seq.
func (s AuditStore) Events(ctx context.Context, limit, offset int) ([]Event, error) {
	return readAll(ctx, s.database, scanEvent, `
		SELECT seq, time, actor, credential, action, subject, detail FROM audit
		WHERE seq <= (SELECT max(seq) FROM audit) - ? ORDER BY seq DESC LIMIT ?`, offset, limit)
}

func scanEvent(r row) (e Event, err error) {
	var at int64
	err = r.Scan(&e.Seq, &at, &e.Actor, &e.Credential, &e.Action, &e.Subject, &e.Detail)
	e.Time = time.UnixMicro(at).UTC()
	return e, err
}
