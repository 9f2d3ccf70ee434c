package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
)

// File is the accounts' name in a data directory.
const File = "accounts.db"

// readOnly opens an accounts file that a forge may be using, of any version, and never changes it.
func readOnly(path string, use func(*database) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}).String())
	if err != nil {
		return err
	}
	defer db.Close()
	if err := use(&database{db: db}); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Copy writes the accounts as of one moment to a new file.
func Copy(ctx context.Context, from, to string) error {
	return readOnly(from, func(s *database) error {
		_, err := s.db.ExecContext(ctx, "VACUUM INTO ?", to)
		return err
	})
}

// Inspect checks an accounts file, and lists its repositories.
func Inspect(ctx context.Context, path string) (repos []Repo, err error) {
	err = readOnly(path, func(s *database) error {
		version, err := scanValue[int](s.db.QueryRowContext(ctx, "PRAGMA user_version"))
		if err != nil {
			return err
		}
		if version > len(migrations) {
			return tooNew(uint(version), len(migrations))
		}
		if said, err := scanValue[string](s.db.QueryRowContext(ctx, "PRAGMA integrity_check(1)")); err != nil {
			return err
		} else if said != "ok" {
			return errors.New(said)
		}
		// These are the columns that every version has.
		repos, err = readAll(ctx, s, scanRepo, "SELECT name, dir, public, created, '' FROM repos ORDER BY id DESC")
		for _, repo := range repos {
			if !filepath.IsLocal(repo.Dir) || repo.Dir != filepath.Base(repo.Dir) {
				return fmt.Errorf("the folder of %s is not in the data directory", quote(repo.Name))
			}
		}
		return err
	})
	return repos, err
}
