package accounts

import (
	"context"
	"database/sql"
	"time"
)

// WebhookStore holds the webhooks of repositories.
type WebhookStore struct{ *database }

// Webhook is an address that is sent a repository's events.
type Webhook struct {
	ID, Repo string
	AddedBy  string // whose right to name private addresses it has
	Origin   string // its URL's scheme and host
	Kinds    string // of event, with commas between; empty for all
	Sealed   []byte // its whole URL and its secret

	Position           string // the last event that it is done with
	Delivered, Dropped int
	Fault              string
	Gone               bool      // the receiver has asked for no more
	PausedUntil        time.Time // the end of the last pause that the receiver asked for
}

// AddWebhook stores a new webhook.
func (s WebhookStore) AddWebhook(ctx context.Context, w Webhook) error {
	return s.audited(ctx, "webhook add", w.Repo, w.ID+" "+w.Origin, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO webhooks (id, repo, added_by, origin, kinds, sealed, position) VALUES (?, ?, ?, ?, ?, ?, ?)",
			w.ID, w.Repo, w.AddedBy, w.Origin, w.Kinds, w.Sealed, w.Position)
		return err
	})
}

// RemoveWebhook forgets a webhook and its secret.
func (s WebhookStore) RemoveWebhook(ctx context.Context, repo, id string) error {
	return s.audited(ctx, "webhook remove", repo, id, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "DELETE FROM webhooks WHERE id = ?", id)
	})
}

// AdvanceWebhook stores how far a webhook is, and how it has fared.
func (s WebhookStore) AdvanceWebhook(ctx context.Context, w Webhook) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "UPDATE webhooks SET position = ?, delivered = ?, dropped = ?, fault = ?, gone = ?, paused_until = ? WHERE id = ?",
			w.Position, w.Delivered, w.Dropped, w.Fault, w.Gone, w.PausedUntil.UnixMicro(), w.ID)
	})
}

// Webhooks lists a repository's webhooks, newest first.
func (s WebhookStore) Webhooks(ctx context.Context, repo string) ([]Webhook, error) {
	return readAll(ctx, s.database, func(r row) (w Webhook, err error) {
		var pausedUntil int64
		err = r.Scan(&w.ID, &w.Repo, &w.AddedBy, &w.Origin, &w.Kinds, &w.Sealed, &w.Position, &w.Delivered, &w.Dropped, &w.Fault, &w.Gone, &pausedUntil)
		w.PausedUntil = time.UnixMicro(pausedUntil)
		return w, err
	}, "SELECT id, repo, added_by, origin, kinds, sealed, position, delivered, dropped, fault, gone, paused_until FROM webhooks WHERE repo = ? ORDER BY rowid DESC", repo)
}

// ReposWithWebhooks names the repositories that have a webhook.
func (s WebhookStore) ReposWithWebhooks(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT DISTINCT repo FROM webhooks")
}
