package accounts

import (
	"context"
	"database/sql"
)

// MirrorStore holds the mirrors of repositories.
type MirrorStore struct{ *database }

// Mirror is another git host that gets a repository's trunk and tags.
type Mirror struct {
	Repo, URL string
	SetBy     string // whose key it signs in with, and whose right to name private addresses it has
	Password  []byte // sealed
	HostKey   string
	Checks    string // which commits of outside checks it also gets: queued, all, or empty for none
}

// SetMirror adds a mirror, or replaces the one with its URL.
func (s MirrorStore) SetMirror(ctx context.Context, m Mirror) error {
	return s.audited(ctx, "repo mirror", m.Repo, m.URL, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "REPLACE INTO mirrors (repo, url, set_by, password, host_key, checks) VALUES (?, ?, ?, ?, ?, ?)",
			m.Repo, m.URL, m.SetBy, m.Password, m.HostKey, m.Checks)
		return err
	})
}

// Mirrors lists the mirrors of every repository.
func (s MirrorStore) Mirrors(ctx context.Context) ([]Mirror, error) {
	return readAll(ctx, s.database, func(r row) (m Mirror, err error) {
		err = r.Scan(&m.Repo, &m.URL, &m.SetBy, &m.Password, &m.HostKey, &m.Checks)
		return m, err
	}, "SELECT repo, url, set_by, password, host_key, checks FROM mirrors")
}

// RemoveMirror forgets a mirror and its password.
func (s MirrorStore) RemoveMirror(ctx context.Context, repo, url string) error {
	return s.audited(ctx, "repo unmirror", repo, url, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM mirrors WHERE repo = ? AND url = ?", repo, url)
		return err
	})
}
