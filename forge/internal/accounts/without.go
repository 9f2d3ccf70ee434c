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
			err = s.Repos.DeleteRepo(ctx, name)
		}
		if fault.KindOf(err) == fault.NotFound {
			err = fault.New(fault.NotFound, "--without: the forge has no repository named %s", quote(name)).Hint("give each name once, as `repo list` shows it")
		}
	}
	return errors.Join(err, s.Close())
}
