package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// A Secret is something that only the vault's key opens, and only under its label.
type Secret struct {
	Label  string
	Sealed []byte
}

// Label binds the model's secret to where it is sent.
func (m Model) Label() string { return "the model " + m.FullName() + " at " + m.URL }

// Label is that of the secret which signs the trigger's incoming webhook.
func (t Trigger) Label() string { return "the trigger " + t.Name + " of " + t.Repo }

// Label is that of the webhook's address and secret.
func (w Webhook) Label() string { return "the webhook " + w.ID + " of " + w.Repo }

// Label is that of the mirror's password.
func (m Mirror) Label() string { return "mirror " + m.URL }

// A sealedColumn is where one kind of secret is kept. One that is not in sealedColumns would be lost with the vault's old key.
type sealedColumn struct {
	table, column string
	labelParts    string // three values to select
	label         func(a, b, c string) string
}

var sealedColumns = []sealedColumn{
	{"models", "sealed", "owner, name, url", func(owner, name, url string) string { return Model{Owner: owner, Name: name, URL: url}.Label() }},
	{"triggers", "sealed", "repo, name, ''", func(repo, name, _ string) string { return Trigger{Repo: repo, Name: name}.Label() }},
	{"webhooks", "sealed", "repo, id, ''", func(repo, id, _ string) string { return Webhook{Repo: repo, ID: id}.Label() }},
	{"mirrors", "password", "url, '', ''", func(url, _, _ string) string { return Mirror{URL: url}.Label() }},
	{"repo_secrets", "sealed", "dir, name, uses || '; ' || hosts || '; ' || header", repoSecretLabel},
}

func (k sealedColumn) query() string {
	return fmt.Sprintf("SELECT %[1]s, %[2]s FROM %[3]s WHERE length(%[1]s) > 0", k.column, k.labelParts, k.table)
}

func (k sealedColumn) scan(r row) (secret Secret, err error) {
	var a, b, c string
	err = r.Scan(&secret.Sealed, &a, &b, &c)
	secret.Label = k.label(a, b, c)
	return secret, err
}

// Secrets lists those in an accounts file, which a forge may be using.
func Secrets(ctx context.Context, path string) (all []Secret, err error) {
	err = readOnly(path, func(s *database) (failures error) {
		for _, kind := range sealedColumns {
			found, err := readAll(ctx, s, kind.scan, kind.query())
			all, failures = append(all, found...), errors.Join(failures, err)
		}
		return failures
	})
	return all, err
}

// Reseal opens every secret and seals it again, all or none.
func (s *Store) Reseal(ctx context.Context, sealer Sealer) error {
	return s.Audit.write(ctx, func(tx *sql.Tx) error {
		for _, kind := range sealedColumns {
			if err := kind.reseal(ctx, tx, sealer); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k sealedColumn) reseal(ctx context.Context, tx *sql.Tx, sealer Sealer) error {
	all, err := queryAll(ctx, tx, k.scan, k.query())
	if err != nil {
		return err
	}
	for _, old := range all {
		secret, err := sealer.Open(old.Label, old.Sealed)
		if err != nil {
			return err
		}
		sealed, err := sealer.Seal(old.Label, secret)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("UPDATE %[1]s SET %[2]s = ? WHERE %[2]s = ?", k.table, k.column), sealed, old.Sealed); err != nil {
			return err
		}
	}
	return nil
}
