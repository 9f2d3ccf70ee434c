package core

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
)

// GrantToRepo lets the runs and checks of another repository, which the caller must read, fetch the call's.
func (c *Call) GrantToRepo(ctx context.Context, name string) (accounts.Repo, error) {
	app, err := c.check(ctx, c.Identity, Need{Permission: access.Read, Repo: name})
	if err != nil {
		return accounts.Repo{}, err
	}
	return app, c.Accounts.Roles.GrantToRepo(ctx, c.Repo.Listed(), app)
}

// RunMayRead finds the repository that a run or a check asks to fetch: its own, a public one, or one that is granted to its own.
// What the run's actor may read does not count. appDir is the Dir of the run's repository, which is its ID on this forge.
func (c *Core) RunMayRead(ctx context.Context, appDir, libName string) (accounts.Repo, error) {
	name, err := accounts.RepoName(libName)
	if err != nil {
		return accounts.Repo{}, err
	}
	app, err := c.Accounts.Repos.RepoByDir(ctx, appDir)
	if err != nil {
		return accounts.Repo{}, err
	}
	granted, err := c.GrantedRepos(ctx, appDir)
	if err != nil {
		return accounts.Repo{}, err
	}
	lib, err := c.Accounts.Repos.Repo(ctx, name)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return accounts.Repo{}, err
	}
	if err == nil && (lib.Dir == appDir || lib.Public || slices.Contains(granted, lib.Dir)) {
		return lib, nil
	}
	return accounts.Repo{}, fault.New(fault.NotFound, "no repository is named %q, or the runs of %s may not read it", name, app.Name).
		Hint("a maintainer of %[1]s can run `bailey repo grant %[1]s %s%s reader`", name, accounts.RepoPrefix, app.Name)
}

// GrantedRepos lists the Dir of each repository that is granted to the one in appDir, sorted.
func (c *Core) GrantedRepos(ctx context.Context, appDir string) ([]string, error) {
	return c.Accounts.Roles.GrantedRepos(ctx, appDir)
}
