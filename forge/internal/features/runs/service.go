// Package runs handles the operations on runs, and connects the runner to the forge.
package runs

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/sandbox"
)

// maxWorkspaceFile is the most that an operation reads of a file in a run's workspace.
const maxWorkspaceFile = 16 << 20

// Settings are what a forge gives its runs. The service fills in the fields that lead back to the forge.
type Settings struct {
	runs.Config
	Cluster *cluster.Settings // nil keeps jobs on this machine
	// Serve runs a command line that comes from inside a sandbox.
	Serve func(context.Context, host.Credential, []string, command.Stdio) (exit int)
}

// Config is all that the feature can reach.
type Config struct {
	Settings        Settings
	Dir             string // the data directory
	Host            *host.Host
	Forge           refs.Signer
	Keyring         func(identity.Directory) identity.Keyring
	Actors          accounts.ActorStore
	Repos           accounts.RepoStore
	Roles           accounts.RoleStore
	Audit           accounts.AuditStore
	ModelFor        func(ctx context.Context, actor, startedBy, name string) (m accounts.Model, owner accounts.Actor, err error)
	Provider        func(context.Context, runs.Run) (runs.Provider, error)
	SSHURL, HTTPURL string
	Log             *slog.Logger
}

// Service executes the runs and checks of every repository.
type Service struct {
	Config
	runner   *runs.Runner
	managers host.State[*runs.Manager]
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	h := &handlers{Of: svc.Of, Actors: svc.Actors, ModelFor: svc.ModelFor}
	return ops.Feature{Ops: append(h.runOps(), shells{h, svc.Audit}.op(), ops.Handle(api.RunTranscriptOp, h.runTranscript, view.PrintTranscript)), Service: host.Service{
		Start: svc.newRunner, Run: func(context.Context) { svc.runner.Begin() }, Stop: svc.stop, Pending: svc.pending, Open: svc.open,
		Sandboxes: func(r *host.Repo) host.Sandboxes { return sandboxes{svc.managers.Of(r), svc.runner} },
	}}
}

// Of returns the runs of an open repository.
func (svc *Service) Of(r *host.Repo) *runs.Manager { return *svc.managers.Of(r) }

// Run finds one of a repository's runs.
func (svc *Service) Run(r *host.Repo, id string) (runs.Run, error) {
	v, err := svc.Of(r).Get(id)
	return v.Run, err
}

// Runner is nil until the host has started the service.
func (svc *Service) Runner() *runs.Runner { return svc.runner }

// Lifetime ends when the runs are stopped, with the reason to give to whoever was waiting.
func (svc *Service) Lifetime() context.Context { return svc.runner.Lifetime() }

// File reads a file from the workspace of the run that calls.
func (svc *Service) File(c *host.Call, path string) ([]byte, error) {
	return svc.Of(c.Repo).File(c.Actor().Run, path, maxWorkspaceFile)
}

// ForgetCaches drops what a repository's runs have cached.
func (svc *Service) ForgetCaches(r *host.Repo) { svc.Of(r).Forget() }

// MayHaveUnused reports, without opening a repository, whether [Service.Expire] may find something.
func (svc *Service) MayHaveUnused(listed accounts.Repo, since time.Time) bool {
	return runs.MayHaveUnused(svc.path(listed.Dir), since)
}

// Expire removes the workspaces and set-up caches that have not been used since a time.
func (svc *Service) Expire(r *host.Repo, since time.Time) { svc.Of(r).Expire(since) }

// ExpireImages removes the images that have not been used since a time.
func (svc *Service) ExpireImages(since time.Time) { svc.runner.ExpireImages(since) }

func (svc *Service) path(repoDir string) string { return filepath.Join(svc.Dir, host.RunsDir, repoDir) }

func (svc *Service) newRunner(context.Context) error {
	for _, folder := range svc.Settings.Mounts {
		if _, err := os.Stat(folder); err != nil && svc.Settings.Cluster == nil { // or else only the nodes need it
			return fault.New(fault.Invalid, "cannot use --mount: %v", err).Hint("give a folder that exists, and that the server's user may read")
		}
	}
	config := svc.Settings.Config
	config.Executor, config.Hide, config.Log, config.Announce, config.Provider = sandbox.Native{}, []string{svc.Dir}, svc.Log, svc.Host.Announce, svc.Provider
	config.Dir, config.Objects = svc.path(""), func(dir string) string { return refs.ObjectsIn(svc.Host.RepoPath(dir)) }
	config.ParseDuration = func(s string) (time.Duration, error) {
		d, err := command.ParseDuration(s)
		return time.Duration(d), err
	}
	svc.runner = runs.NewRunner(config)
	return svc.runner.UseCluster(svc.Settings.Cluster)
}

func (svc *Service) stop() {
	if svc.runner != nil {
		svc.runner.Stop()
	}
}

func (svc *Service) pending(_ context.Context, all []accounts.Repo) (names []string, err error) {
	for _, listed := range all {
		if runs.MayHaveActive(svc.path(listed.Dir)) {
			names = append(names, listed.Name)
		}
	}
	return names, nil
}

func (svc *Service) open(r *host.Repo) error {
	manager, err := svc.runner.Open(runs.Repository{
		Name: r.Name, ID: r.Dir, Origin: svc.originOf(r), Git: r.Git, Jailer: r.Jailer, Places: r.Places, Forge: svc.Forge, Keyring: svc.Keyring(r.Places.Directory),
		Enter: func(ctx context.Context, run runs.Run) (context.Context, runs.Session, error) {
			return svc.enter(ctx, r, run)
		},
	})
	if err != nil {
		return err
	}
	*svc.managers.Of(r) = manager
	r.OnStop(manager.Close)
	r.OnClose(func() {
		if r.Deleted() {
			manager.Forget()                       // which reaches a cluster's nodes
			_ = sandbox.RemoveAll(svc.path(r.Dir)) // it is only a cache
		}
	})
	return nil
}

func (svc *Service) credential(run runs.Run, scope *host.RunScope) host.Credential {
	return func(ctx context.Context) (host.Identity, error) {
		account, err := svc.Actors.Actor(ctx, run.Actor.Name)
		return host.Identity{Account: account, Run: scope}, err
	}
}

// enter makes a pass one long call, which ends like any other when its actor loses a right.
func (svc *Service) enter(ctx context.Context, r *host.Repo, run runs.Run) (context.Context, runs.Session, error) {
	scope := &host.RunScope{ID: run.ID, Place: run.Place, PlaceID: run.PlaceID, FiredBy: run.FiredBy, RepoDir: r.Dir}
	confined := *scope
	confined.Reviews = run.Reviews // which binds its commands, while the pass itself must write its records
	credential := svc.credential(run, &confined)
	ctx, call, err := svc.Host.Begin(ctx, svc.credential(run, scope))
	if err != nil {
		return nil, runs.Session{}, err
	}
	ctx, cancel := call.UntilExpiry(ctx)
	return ctx, runs.Session{
		Serve: func(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) int {
			return svc.Settings.Serve(ctx, credential, words, command.Stdio{In: stdin, Out: stdout, Err: stderr})
		},
		End: func() {
			cancel()
			call.End()
		},
	}, call.Authorize(ctx, host.Need{Permission: access.Write, Repo: r.Name})
}
