package accounts

import (
	"context"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Without deletes repositories from a copy of the accounts that no forge is using.
func Without(ctx context.Context, path string, repos []string) error {
	if len(repos) == 0 {
		return nil
	}
	s, err := Open(ctx, path)
	if err != nil {
		return err
	}
	for i := 0; i < len(repos) && err == nil; i++ {
		var name string
		if name, err = RepoName(repos[i]); err == nil {
			err = s.DeleteRepo(ctx, name)
		}
		if fault.KindOf(err) == fault.NotFound {
			err = fault.New(fault.NotFound, "--without: the forge has no repository named %s", quote(name)).Hint("give each name once, as `repo list` shows it")
		}
	}
	return errors.Join(err, s.Close())
}

// HoldsSealed reports whether an accounts file has secrets that only the vault's key opens.
func HoldsSealed(ctx context.Context, path string) (holds bool, err error) {
	err = readOnly(path, func(s *Store) (err error) {
		holds, err = scanValue[bool](s.db.QueryRowContext(ctx, `SELECT EXISTS (
			SELECT sealed FROM models UNION ALL SELECT sealed FROM webhooks UNION ALL
			SELECT sealed FROM triggers WHERE length(sealed) > 0 UNION ALL SELECT password FROM mirrors WHERE length(password) > 0)`))
		return err
	})
	return holds, err
}
