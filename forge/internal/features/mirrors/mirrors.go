// Package mirrors handles the operations that reach other git hosts: importing from one, and mirroring to one.
package mirrors

import (
	"cmp"
	"context"
	"log/slog"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

const maxMirrors = 10

// Config is all that the feature can reach.
type Config struct {
	Host       Host
	Mirrors    accounts.MirrorStore
	Actors     accounts.ActorStore
	DerivedKey func(ctx context.Context, actor, purpose string) (ssh.Signer, error)
	Vault      *vault.Vault
	Log        *slog.Logger
}

// Host is the part of [host.Host] that this feature uses.
type Host interface {
	CreateRepo(ctx context.Context, c *host.Call, name, trunk string, public bool) (accounts.Repo, error)
	DeleteRepo(context.Context, *host.Call) error
	Rights() host.Rights
}

// Service keeps each open repository's mirrors up to date.
type Service struct {
	Config
	sets host.State[set]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge. describe gives the answer of an import.
func (svc *Service) Feature(describe func(context.Context, *host.Call, accounts.Repo) (api.Repo, error)) ops.Feature {
	repoImport := func(ctx context.Context, c *host.Call, in api.RepoImport) (api.Repo, error) {
		missing, err := svc.importRepo(ctx, c, in)
		if err != nil {
			return api.Repo{}, err
		}
		imported, err := describe(ctx, c, c.Repo.Listed())
		imported.MissingLFS = missing
		view.WarnOfWorkflows(ctx, c.Repo)
		return imported, err
	}
	printMirrors := view.Table("URL SYNCED WITHHELD MISSING-LFS FAULT", func(m api.Mirror) []string {
		return []string{m.URL, view.Time(m.Synced), strings.Join(m.Withheld, ","), strconv.Itoa(m.MissingLFS), m.Fault}
	})
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.RepoImportOp, repoImport, func(w *command.Printer, r api.Repo) {
			w.Line("Imported %s. Its trunk is %s, and its URL is %s.", r.Name, r.Trunk, r.URL)
			if r.MissingLFS > 0 {
				w.Line("LFS objects that the other host did not have: %d. Whoever has them can send them with: git lfs push --all %s", r.MissingLFS, r.URL)
			}
		}),
		ops.Handle(api.RepoMirrorOp, svc.repoMirror, func(w *command.Printer, m api.Mirror) { printMirrors(w, []api.Mirror{m}) }),
		ops.Handle(api.RepoMirrorsOp, svc.repoMirrors, printMirrors),
		ops.Handle(api.RepoUnmirrorOp, svc.repoUnmirror, printMirrors),
	}, Service: host.Service{Open: svc.open, Pending: svc.pending}}
}

// remote is a repository on another host, as one human reaches it. Each human has a key for each
// such repository, so access that a host gives to one serves nobody else, and nothing else.
func (svc *Service) remote(ctx context.Context, who accounts.Actor, in api.ForeignRepo) (foreign.Remote, error) {
	address, password, err := foreign.Parse(in.URL)
	if err != nil {
		return foreign.Remote{}, err
	}
	path := strings.TrimSuffix(strings.TrimPrefix(address.Path, "/~"), ".git")
	key, err := svc.DerivedKey(ctx, who.Name, "deploy key for "+address.Host+path)
	return foreign.Remote{URL: address, Key: key, Password: cmp.Or(strings.TrimSpace(in.Token), password), HostKey: strings.TrimSpace(in.HostKey), AllowPrivate: who.Admin}, err
}

func (svc *Service) repoMirrors(_ context.Context, c *host.Call, _ api.InRepo) ([]api.Mirror, error) {
	set := svc.sets.Of(c.Repo)
	set.mu.Lock()
	defer set.mu.Unlock()
	return set.describe(), nil
}

// repoMirror pushes at once, and keeps the mirror only if that works.
func (svc *Service) repoMirror(ctx context.Context, c *host.Call, in api.RepoMirror) (status api.Mirror, err error) {
	remote, err := svc.remote(ctx, c.Account, in.ForeignRepo)
	if err != nil {
		return status, err
	}
	r, set := c.Repo, svc.sets.Of(c.Repo)
	m := accounts.Mirror{Repo: r.Name, URL: remote.URL.String(), SetBy: c.Account.Name, HostKey: remote.HostKey, Checks: in.Checks}
	set.mu.Lock()
	err = set.checkRoom(m)
	set.mu.Unlock()
	if err != nil {
		return status, err
	}
	if m.Password, err = svc.Vault.Seal(m.Label(), remote.Password); err != nil {
		return status, err
	}
	if status, err = push(ctx, r, remote, foreign.Publication{Force: in.Force, CheckRefs: checkRefs[m.Checks]}); err != nil {
		return status, err
	}
	status.SetBy, status.Checks = m.SetBy, m.Checks
	warnOfUnreviewed(ctx, m.Checks)
	set.mu.Lock()
	defer set.mu.Unlock()
	if err := set.checkRoom(m); err != nil { // which another may have taken during the push
		return status, err
	}
	if err := svc.Mirrors.SetMirror(ctx, m); err != nil {
		return status, err
	}
	if old := set.byURL[m.URL]; old != nil {
		old.stop()
	}
	set.byURL[m.URL] = svc.startMirror(r, m, status)
	return status, nil
}

// repoUnmirror leaves on the other host what it already has.
func (svc *Service) repoUnmirror(ctx context.Context, c *host.Call, in api.RepoUnmirror) ([]api.Mirror, error) {
	address, _, err := foreign.Parse(in.URL)
	if err != nil {
		return nil, err
	}
	r, set, url := c.Repo, svc.sets.Of(c.Repo), address.String()
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.byURL[url] == nil {
		return nil, fault.New(fault.NotFound, "%s has no mirror at %s", r.Name, url).Hint("`repo mirrors %s` lists them", r.Name)
	}
	if err := svc.Mirrors.RemoveMirror(ctx, r.Name, url); err != nil {
		return nil, err
	}
	set.byURL[url].stop()
	delete(set.byURL, url)
	return set.describe(), nil
}
