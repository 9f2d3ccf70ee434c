package accounts

import (
	"context"
	"database/sql"
)

// TriggerStore holds the triggers that are enabled.
type TriggerStore struct{ *database }

// Trigger is a human's consent to one wording of a repository's trigger.
type Trigger struct {
	Repo, Name, By, Digest string
	Sealed                 []byte // the secret of its incoming webhook, if it has one
	Progress               string
}

// EnableTrigger adds a consent, or replaces the one with its name.
func (s TriggerStore) EnableTrigger(ctx context.Context, t Trigger) error {
	return s.audited(ctx, "trigger enable", t.Repo, t.Name+" "+t.Digest, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "REPLACE INTO triggers (repo, name, enabled_by, digest, sealed, progress) VALUES (?, ?, ?, ?, ?, ?)",
			t.Repo, t.Name, t.By, t.Digest, t.Sealed, t.Progress)
		return err
	})
}

// DisableTrigger forgets a consent and its secret.
func (s TriggerStore) DisableTrigger(ctx context.Context, repo, name string) error {
	return s.audited(ctx, "trigger disable", repo, name, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "DELETE FROM triggers WHERE repo = ? AND name = ?", repo, name)
	})
}

// AdvanceTrigger stores a trigger's progress.
func (s TriggerStore) AdvanceTrigger(ctx context.Context, repo, name, progress string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "UPDATE triggers SET progress = ? WHERE repo = ? AND name = ?", progress, repo, name)
	})
}

// Triggers lists a repository's consents, or with a name, that one.
func (s TriggerStore) Triggers(ctx context.Context, repo, name string) ([]Trigger, error) {
	return readAll(ctx, s.database, func(r row) (t Trigger, err error) {
		err = r.Scan(&t.Repo, &t.Name, &t.By, &t.Digest, &t.Sealed, &t.Progress)
		return t, err
	}, "SELECT repo, name, enabled_by, digest, sealed, progress FROM triggers WHERE repo = ?1 AND ?2 IN ('', name)", repo, name)
}

// ReposWithTriggers names the repositories that have an enabled trigger.
func (s TriggerStore) ReposWithTriggers(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT DISTINCT repo FROM triggers")
}
