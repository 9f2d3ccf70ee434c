package accounts

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

const maxDescription = 350

// RepoEdit is a change to a repository. A field that is zero stays as it is.
type RepoEdit struct {
	Name        string
	Description *string
	Public      *bool
}

// A Sealer seals and opens secrets, each under its label.
type Sealer interface {
	Seal(label, secret string) ([]byte, error)
	Open(label string, sealed []byte) (string, error)
}

// EditRepo makes the whole edit, or none of it.
func (s RepoStore) EditRepo(ctx context.Context, dir string, edit RepoEdit, sealer Sealer) (edited Repo, err error) {
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		edited, err = editRepo(ctx, tx, dir, edit, sealer)
		return err
	})
	return edited, err
}

// CheckEdit gives the error that [RepoStore.EditRepo] would give now, and changes nothing.
func (s RepoStore) CheckEdit(ctx context.Context, dir string, edit RepoEdit, sealer Sealer) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // SQLite drops a transaction that is not committed
	_, err = editRepo(ctx, tx, dir, edit, sealer)
	return err
}

func editRepo(ctx context.Context, tx *sql.Tx, dir string, edit RepoEdit, sealer Sealer) (Repo, error) {
	repo, err := scanRepoInDir(tx.QueryRowContext(ctx, selectRepoInDir, dir))
	if err != nil {
		return Repo{}, err
	}
	var changes []string
	if edit.Description != nil && *edit.Description != repo.Description {
		if err := checkDescription(*edit.Description); err != nil {
			return Repo{}, err
		}
		repo.Description, changes = *edit.Description, append(changes, "description")
	}
	if edit.Public != nil && *edit.Public != repo.Public {
		if *edit.Public {
			if err := checkHoldsNoGrant(ctx, tx, repo.Name, "made public"); err != nil {
				return Repo{}, err
			}
		}
		repo.Public, changes = *edit.Public, append(changes, visibility(*edit.Public))
	}
	if edit.Name != "" && edit.Name != repo.Name {
		if err := rename(ctx, tx, repo, edit.Name, sealer); err != nil {
			return Repo{}, err
		}
		repo.Name, changes = edit.Name, append(changes, "renamed from "+repo.Name)
	}
	if changes == nil {
		return repo, nil
	}
	if _, err := tx.ExecContext(ctx, "UPDATE repos SET description = ?, public = ? WHERE dir = ?", repo.Description, repo.Public, dir); err != nil {
		return Repo{}, err
	}
	return repo, audit(ctx, tx, "repo edit", repo.Name, strings.Join(changes, ", "))
}

func checkDescription(description string) error {
	if utf8.RuneCountInString(description) > maxDescription {
		return fault.New(fault.Limit, "the description is longer than the limit of %d characters", maxDescription).Hint("put the rest in the README")
	}
	if !utf8.ValidString(description) || text.Line(description) != description {
		return fault.New(fault.Invalid, "the description holds a line break or a control character, or is not UTF-8").Hint("give one line of text")
	}
	return nil
}

// rename takes a name that [RepoName] has accepted.
func rename(ctx context.Context, tx *sql.Tx, repo Repo, name string, sealer Sealer) error {
	// The tables that refer to the name follow it one by one, so their keys can hold only at the end.
	if _, err := tx.ExecContext(ctx, "PRAGMA defer_foreign_keys = ON"); err != nil {
		return err
	}
	if err := changeRows(ctx, tx, nameTaken(name), "UPDATE OR IGNORE repos SET name = ? WHERE dir = ?", name, repo.Dir); err != nil {
		return err
	}
	if err := resealSecrets(ctx, tx, repo.Name, name, sealer); err != nil {
		return err
	}
	// Asking the schema keeps a table that is added later from being left behind.
	columns, err := queryAll(ctx, tx, func(r row) (c struct{ table, name string }, err error) {
		err = r.Scan(&c.table, &c.name)
		return c, err
	}, `SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table' AND k."table" = 'repos' AND k."to" = 'name'`)
	if err != nil {
		return err
	}
	for _, column := range columns {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("UPDATE %[1]s SET %[2]s = ? WHERE %[2]s = ?", column.table, column.name), name, repo.Name); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, "REPLACE INTO former_names (name, dir) VALUES (?, ?)", repo.Name, repo.Dir); err != nil {
		return err
	}
	return dropFormerName(ctx, tx, name)
}

// dropFormerName keeps a name that has been reused from ever leading back to its earlier repository.
func dropFormerName(ctx context.Context, tx *sql.Tx, name string) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM former_names WHERE name = ?", name)
	return err
}

// resealSecrets seals again the secrets whose labels hold the repository's name.
func resealSecrets(ctx context.Context, tx *sql.Tx, from, to string, sealer Sealer) error {
	for _, kind := range []struct {
		table, key string
		label      func(repo, key string) string
	}{
		{"triggers", "name", func(repo, name string) string { return Trigger{Repo: repo, Name: name}.Label() }},
		{"webhooks", "id", func(repo, id string) string { return Webhook{Repo: repo, ID: id}.Label() }},
	} {
		type stored struct {
			key    string
			sealed []byte
		}
		all, err := queryAll(ctx, tx, func(r row) (s stored, err error) {
			err = r.Scan(&s.key, &s.sealed)
			return s, err
		}, fmt.Sprintf("SELECT %s, sealed FROM %s WHERE repo = ? AND length(sealed) > 0", kind.key, kind.table), from)
		if err != nil {
			return err
		}
		for _, old := range all {
			secret, err := sealer.Open(kind.label(from, old.key), old.sealed)
			if err != nil {
				return err
			}
			sealed, err := sealer.Seal(kind.label(to, old.key), secret)
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET sealed = ? WHERE repo = ? AND %s = ?", kind.table, kind.key), sealed, from, old.key); err != nil {
				return err
			}
		}
	}
	return nil
}
