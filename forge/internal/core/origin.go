package core

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/origin"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

// originOf is the forge as the sandboxes of one repository see it.
func (c *Core) originOf(r *Repo) runs.Origin {
	open := func(ctx context.Context, name string) (*refs.Repo, func(), error) {
		listed, err := c.RunMayRead(ctx, r.Dir, name)
		if err != nil || listed.Dir == r.Dir { // which stays open for as long as it has a job
			return r.Git, func() {}, err
		}
		lib, err := c.acquire(ctx, listed)
		if err != nil {
			return nil, nil, err
		}
		return lib.Git, func() { c.release(lib) }, nil
	}
	access := func(ctx context.Context) (string, error) {
		granted, err := c.GrantedRepos(ctx, r.Dir)
		return strings.Join(granted, " "), err
	}
	return runs.Origin{Handler: origin.Handler(open, c.Log), URLs: spellingsOf(c.SSHURL, c.HTTPURL), Access: access}
}

// spellingsOf lists the ways in which a .gitmodules may start the URL of a repository on a forge.
func spellingsOf(sshURL, httpURL string) []string {
	starts := []string{sshURL + "/", strings.TrimSuffix(httpURL, "/") + "/"}
	if ssh, err := url.Parse(sshURL); err == nil && slices.Contains([]string{"", "22"}, ssh.Port()) {
		starts = append(starts, "git@"+ssh.Hostname()+":", "ssh://git@"+ssh.Hostname()+"/", "ssh://git@"+net.JoinHostPort(ssh.Hostname(), "22")+"/")
	}
	for _, start := range starts {
		if strings.Contains(start, "127.0.0.1:") {
			starts = append(starts, strings.Replace(start, "127.0.0.1", "localhost", 1))
		}
	}
	return starts
}

// RevokeFromRepo ends a grant of the call's repository to another, and drops the other's caches, which may hold its files.
func (c *Call) RevokeFromRepo(ctx context.Context, name string) error {
	if err := c.Accounts.Roles.RevokeFromRepo(ctx, c.Repo.Listed(), name); err != nil {
		return err
	}
	listed, err := c.Accounts.Repos.Repo(ctx, name)
	if err != nil {
		return err
	}
	app, err := c.acquire(ctx, listed)
	if err != nil {
		return err
	}
	defer c.release(app)
	app.Runs.Forget()
	return nil
}
