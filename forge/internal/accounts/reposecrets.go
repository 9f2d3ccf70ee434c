package accounts

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// SecretStore holds the secrets that maintainers give to their repositories' sandboxes.
type SecretStore struct{ *database }

// RepoSecret is one of those, sealed.
type RepoSecret struct {
	Dir, Name   string
	Uses, Hosts string // with spaces between
	Header      string
	Sealed      []byte
	Revision    string
	SetBy       string
	SetAt       time.Time
}

// Label binds the value to where it may go.
func (s RepoSecret) Label() string { return repoSecretLabel(s.Dir, s.Name, s.scope()) }

func (s RepoSecret) scope() string { return s.Uses + "; " + s.Hosts + "; " + s.Header }

func repoSecretLabel(dir, name, scope string) string { return name + " in " + dir + " (" + scope + ")" }

// SetSecret stores a secret, in the place of any that has its name.
func (s SecretStore) SetSecret(ctx context.Context, repo string, secret RepoSecret) error {
	return s.audited(ctx, "secret set", repo, secret.Name+" for "+strings.TrimRight(secret.scope(), "; "), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "REPLACE INTO repo_secrets (dir, name, uses, hosts, header, sealed, revision, set_by, set_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
			secret.Dir, secret.Name, secret.Uses, secret.Hosts, secret.Header, secret.Sealed, secret.Revision, secret.SetBy, secret.SetAt.UnixMicro())
		return err
	})
}

// RemoveSecret forgets a secret.
func (s SecretStore) RemoveSecret(ctx context.Context, repo Repo, name string) error {
	missing := fault.New(fault.NotFound, "%s has no secret of that name", repo.Name).Hint("`secret list %s` shows them", repo.Name)
	return s.audited(ctx, "secret remove", repo.Name, name, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, missing, "DELETE FROM repo_secrets WHERE dir = ? AND name = ?", repo.Dir, name)
	})
}

// AuditUse logs that a run or a check was given secrets.
func (s SecretStore) AuditUse(ctx context.Context, repo, detail string) error {
	return s.write(ctx, func(tx *sql.Tx) error { return audit(ctx, tx, "secret use", repo, detail) })
}

// Secrets lists a repository's secrets by name.
func (s SecretStore) Secrets(ctx context.Context, dir string) ([]RepoSecret, error) {
	return readAll(ctx, s.database, func(r row) (secret RepoSecret, err error) {
		var at int64
		err = r.Scan(&secret.Dir, &secret.Name, &secret.Uses, &secret.Hosts, &secret.Header, &secret.Sealed, &secret.Revision, &secret.SetBy, &at)
		secret.SetAt = time.UnixMicro(at).UTC()
		return secret, err
	}, "SELECT dir, name, uses, hosts, header, sealed, revision, set_by, set_at FROM repo_secrets WHERE dir = ? ORDER BY name", dir)
}
