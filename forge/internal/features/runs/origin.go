package runs

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/origin"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// originOf is the forge as the sandboxes of one repository see it.
func (svc *Service) originOf(r *host.Repo) runs.Origin {
	open := func(ctx context.Context, name string) (gitwire.Source, func(), error) {
		listed, err := svc.MayRead(ctx, r.Dir, name)
		if err != nil || listed.Dir == r.Dir { // which stays open for as long as it has a job
			return gitwire.Source{Repo: r.Git, Protects: r.Protects}, func() {}, err
		}
		lib, release, err := svc.Host.Acquire(ctx, listed)
		if err != nil {
			return gitwire.Source{}, nil, err
		}
		return gitwire.Source{Repo: lib.Git, Protects: lib.Protects}, release, nil
	}
	access := func(ctx context.Context) (string, error) {
		granted, err := svc.Roles.GrantedRepos(ctx, r.Dir)
		return strings.Join(granted, " "), err
	}
	return runs.Origin{Handler: origin.Handler(open, svc.Log), URLs: spellingsOf(svc.SSHURL, svc.HTTPURL), Access: access}
}

// spellingsOf lists the ways in which a .gitmodules may start the URL of a repository on a forge.
func spellingsOf(sshURL, httpURL string) []string {
	starts := []string{sshURL + "/", strings.TrimSuffix(httpURL, "/") + "/"}
	if u, err := url.Parse(sshURL); err == nil && slices.Contains([]string{"", "22"}, u.Port()) {
		starts = append(starts, "git@"+u.Hostname()+":", "ssh://git@"+u.Hostname()+"/", "ssh://git@"+net.JoinHostPort(u.Hostname(), "22")+"/")
	}
	for _, start := range starts {
		if strings.Contains(start, "127.0.0.1:") {
			starts = append(starts, strings.Replace(start, "127.0.0.1", "localhost", 1))
		}
	}
	return starts
}

// MayRead finds the repository that a run or a check asks to fetch: its own, a public one, or one that is granted to its own.
// What the run's actor may read does not count. appDir is the Dir of the run's repository, which is its ID on this forge.
func (svc *Service) MayRead(ctx context.Context, appDir, libName string) (accounts.Repo, error) {
	name, err := accounts.RepoName(libName)
	if err != nil {
		return accounts.Repo{}, err
	}
	app, err := svc.Repos.RepoByDir(ctx, appDir)
	if err != nil {
		return accounts.Repo{}, err
	}
	granted, err := svc.Roles.GrantedRepos(ctx, appDir)
	if err != nil {
		return accounts.Repo{}, err
	}
	lib, err := svc.Repos.Repo(ctx, name)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return accounts.Repo{}, err
	}
	if err == nil && (lib.Dir == appDir || lib.Public || slices.Contains(granted, lib.Dir)) {
		return lib, nil
	}
	return accounts.Repo{}, fault.New(fault.NotFound, "no repository is named %q, or the runs of %s may not read it", name, app.Name).
		Hint("a maintainer of %[1]s can run `bailey repo grant %[1]s %s%s reader`", name, accounts.RepoPrefix, app.Name)
}
