package core

import (
	"context"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
)

// EditRepo changes the call's repository. Whoever loses the right to read it loses that at once.
func (c *Call) EditRepo(ctx context.Context, edit accounts.RepoEdit) error {
	r := c.Repo
	if edit.Public != nil && *edit.Public && !r.Listed().Public && r.Follows() && !c.Account.Admin {
		return fault.New(fault.Denied, "permission denied: %s is a copy of a peer's repository, and only an admin may make it public", r.Name).
			Hint("ask one of the forge's admins")
	}
	store := func() error {
		r.editing.Lock()
		defer r.editing.Unlock()
		edited, err := c.Accounts.Repos.EditRepo(ctx, r.Dir, edit, c.Vault)
		if err != nil {
			return err
		}
		r.listed.Store(&edited)
		c.Recheck(ctx)
		return nil
	}
	if edit.Name == "" || edit.Name == r.Name {
		edit.Name = ""
		return store()
	}
	// Runs, triggers and webhooks are given the name when they start, so they must start again, though not for an edit that fails.
	if err := c.Accounts.Repos.CheckEdit(ctx, r.Dir, edit, c.Vault); err != nil {
		return err
	}
	return c.Exclusive("renamed", func() error {
		if err := store(); err != nil {
			return err
		}
		r.Name = edit.Name
		return nil
	})
}
