// Package features assembles a forge from the packages below it, one for each feature.
//
// A feature imports no other. [register] gives each the stores, keys and functions that it uses, and nothing else,
// so it is the one place that shows who can reach what.
package features

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/actors"
	"github.com/bailey-forge/bailey/forge/internal/features/artifacts"
	"github.com/bailey-forge/bailey/forge/internal/features/checks"
	"github.com/bailey-forge/bailey/forge/internal/features/code"
	"github.com/bailey-forge/bailey/forge/internal/features/events"
	"github.com/bailey-forge/bailey/forge/internal/features/federation"
	"github.com/bailey-forge/bailey/forge/internal/features/groups"
	"github.com/bailey-forge/bailey/forge/internal/features/inbox"
	"github.com/bailey-forge/bailey/forge/internal/features/memory"
	"github.com/bailey-forge/bailey/forge/internal/features/mirrors"
	"github.com/bailey-forge/bailey/forge/internal/features/models"
	"github.com/bailey-forge/bailey/forge/internal/features/places"
	"github.com/bailey-forge/bailey/forge/internal/features/previews"
	"github.com/bailey-forge/bailey/forge/internal/features/purge"
	"github.com/bailey-forge/bailey/forge/internal/features/pushes"
	"github.com/bailey-forge/bailey/forge/internal/features/releases"
	"github.com/bailey-forge/bailey/forge/internal/features/repos"
	"github.com/bailey-forge/bailey/forge/internal/features/review"
	"github.com/bailey-forge/bailey/forge/internal/features/runs"
	"github.com/bailey-forge/bailey/forge/internal/features/secrets"
	"github.com/bailey-forge/bailey/forge/internal/features/tasks"
	"github.com/bailey-forge/bailey/forge/internal/features/tokens"
	"github.com/bailey-forge/bailey/forge/internal/features/transcripts"
	"github.com/bailey-forge/bailey/forge/internal/features/triggers"
	"github.com/bailey-forge/bailey/forge/internal/features/upkeep"
	"github.com/bailey-forge/bailey/forge/internal/features/webhooks"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/metrics"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// DefaultKeepWorkspaces is the default of [Config.KeepWorkspaces].
const DefaultKeepWorkspaces = upkeep.DefaultKeepWorkspaces

// DefaultKeepArtifacts is the default of [Config.KeepArtifacts].
const DefaultKeepArtifacts = upkeep.DefaultKeepArtifacts

// RunSettings are what a forge gives its runs.
type RunSettings = runs.Settings

// Config is what a forge is made from.
type Config struct {
	Dir     string // the data directory, which the caller has locked
	Key     ssh.Signer
	SSHURL  string // such as ssh://git@forge.example.com:2222
	HTTPURL string // where a browser reaches the forge
	Log     *slog.Logger
	Runs    RunSettings
	Issuer  string // of single sign-on, if there is any
	OpenFGA access.Server
	Metrics *metrics.Metrics

	PreviewDomain previews.Domain

	RepoQuota, MaxPack, MaxLarge                  int64
	KeepWorkspaces, KeepHeldPushes, KeepArtifacts time.Duration
}

// Forge is all of a forge but its transports.
type Forge struct {
	Host     *host.Host
	Table    *ops.Table
	Accounts *accounts.Store

	// These also take requests that are no operation: those of peers, incoming webhooks, and those for previews.
	Federation *federation.Service
	Triggers   *triggers.Service
	Previews   *previews.Service

	// Runs has the cluster that workers dial, if there is one.
	Runs *runs.Service

	access *access.Checker
}

// register lists every feature. Services open a repository in this order and stop in the reverse,
// so each comes after those that it uses. It must have no effects, since [Table] calls it with no forge.
func register(f *Forge, c Config) []ops.Feature {
	h, db, sealer, forge := f.Host, f.Accounts, vault.In(c.Dir), refs.ForgeSigner(c.Key)
	keyring := host.Keys{Forge: forge, Actors: db.SigningKeys}.Keyring

	modelService := models.New(models.Config{Models: db.Models, Actors: db.Actors, Repos: db.Repos, Spend: db.Spend, Vault: sealer, Count: c.Metrics.CountSpend})
	runService := runs.New(runs.Config{Settings: c.Runs, Dir: c.Dir, Host: h, Forge: forge, Keyring: keyring, Actors: db.Actors, Repos: db.Repos, Roles: db.Roles, Audit: db.Audit,
		ModelFor: modelService.ModelFor, Provider: modelService.Provider, SSHURL: c.SSHURL, HTTPURL: c.HTTPURL, Log: c.Log})
	f.Runs = runService
	memoryService := memory.New(memory.Config{Forge: forge, Busy: h.Busy, RunFile: runService.File, Transcript: transcripts.Behind, Log: c.Log})
	purgeService := purge.New(purge.Config{Key: c.Key, SigningKeys: db.SigningKeys, Runs: runService.Of, Memory: memoryService.Of, Log: c.Log})
	eventService := events.New(events.Config{Lifetime: h.Lifetime, HTTPURL: c.HTTPURL})
	mirrorService := mirrors.New(mirrors.Config{Host: h, Mirrors: db.Mirrors, Actors: db.Actors, DerivedKey: db.SigningKeys.DerivedKey, Vault: sealer, Log: c.Log})
	f.Triggers = triggers.New(triggers.Config{Forge: forge, Keyring: keyring, Triggers: db.Triggers, Actors: db.Actors, Repos: db.Repos, Vault: sealer, Events: eventService.Of,
		Runs: runService.Of, Lifetime: runService.Lifetime, ModelFor: modelService.ModelFor, CheckCap: modelService.CheckCap, HTTPURL: c.HTTPURL, Log: c.Log})
	f.Federation = federation.New(federation.Config{Dir: c.Dir, Key: c.Key, Host: h, Store: db.Peers, Repos: db.Repos, Runs: runService.Of,
		Memory: memoryService.Of, Erasing: purgeService.Erasing, RestartMirrors: mirrorService.Restart, Log: c.Log})
	f.Previews = previews.New(previews.Config{Domain: c.PreviewDomain, Tokens: db.Tokens, Repos: db.Repos, Runs: runService.Of})
	repoService := repos.New(repos.Config{Host: h, Repos: db.Repos, Roles: db.Roles, Actors: db.Actors, SigningKeys: db.SigningKeys, Sealer: sealer,
		Federation: f.Federation, ForgetRunCaches: runService.ForgetCaches, SSHURL: c.SSHURL, Log: c.Log})

	return []ops.Feature{
		secrets.Feature(secrets.Config{Secrets: db.Secrets, Vault: sealer}),
		f.Federation.Recovery(),
		actors.Feature(actors.Config{Actors: db.Actors, ForgeKey: func() ssh.PublicKey { return c.Key.PublicKey() }}),
		groups.Feature(groups.Config{Groups: db.Groups}),
		tokens.Feature(tokens.Config{Tokens: db.Tokens, Actors: db.Actors, Links: db.Links, Audit: db.Audit, Issuer: c.Issuer, HTTPURL: c.HTTPURL}),
		repoService.Feature(),
		code.Feature(),
		pushes.Feature(pushes.Config{HomeVerdicts: f.Federation.HomeVerdicts}),
		modelService.Feature(),
		memoryService.Feature(),
		runService.Feature(),
		purgeService.Feature(),
		places.Feature(places.Config{Dir: c.Dir, Actors: db.Actors, Repos: db.Repos, Memory: memoryService.Of, Log: c.Log}),
		review.Feature(review.Config{Marks: db.Marks, Pending: db.Pending, WarnOfIdle: f.Triggers.WarnOfReview}),
		checks.Feature(),
		transcripts.Feature(),
		f.Previews.Feature(),
		artifacts.Feature(artifacts.Config{Run: runService.Run, Released: releases.Released}),
		releases.Feature(releases.Config{Run: runService.Run}),
		inbox.Feature(inbox.Config{Runs: runService.Of}),
		tasks.Feature(tasks.Config{Actors: db.Actors, WarnOfIdle: f.Triggers.WarnOfTask, Runs: runService.Of}),
		mirrorService.Feature(repoService.Describe),
		eventService.Feature(),
		f.Triggers.Feature(),
		webhooks.Feature(webhooks.Config{Webhooks: db.Webhooks, Vault: sealer, Rights: h.Rights, Events: eventService.Of, Log: c.Log}),
		f.Federation.Feature(repoService.Show),
		upkeep.Feature(upkeep.Config{Host: h, Repos: db.Repos, KeepReserve: db.KeepReserve, Workspaces: runService, KeepWorkspaces: c.KeepWorkspaces,
			KeepArtifacts: c.KeepArtifacts, Released: releases.Released,
			FinishPurge: purgeService.Finish, Log: c.Log}),
	}
}

// Table lists the operations for a client, which parses and describes them but runs none.
func Table() *ops.Table { return ops.NewTable(register(&Forge{Accounts: &accounts.Store{}}, Config{})) }

// Open loads the accounts and starts the services. Once the forge serves, the caller calls [host.Host.Resume].
func Open(ctx context.Context, c Config) (_ *Forge, err error) {
	f := &Forge{}
	if f.Accounts, err = accounts.Open(ctx, filepath.Join(c.Dir, accounts.File)); err != nil {
		return nil, err
	}
	if f.access, err = access.Open(ctx, c.OpenFGA); err != nil {
		return nil, errors.Join(err, f.Accounts.Close())
	}
	f.Host, err = host.New(ctx, host.Config{Dir: c.Dir, Key: c.Key, Accounts: f.Accounts, Access: f.access, Log: c.Log, MaxPack: c.MaxPack,
		Jailer: jailer.Config{Files: []jailer.File{triggers.File}, Quota: c.RepoQuota, MaxLFSSize: c.MaxLarge, HeldFor: c.KeepHeldPushes}})
	if err != nil {
		f.access.Close()
		return nil, errors.Join(err, f.Accounts.Close())
	}
	all := register(f, c)
	f.Table = ops.NewTable(all)
	if err := f.Host.Start(ctx, ops.Each(all, func(feature ops.Feature) host.Service { return feature.Service })); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close must come after the last call has ended.
func (f *Forge) Close() error {
	f.Host.Close()
	f.access.Close()
	return f.Accounts.Close()
}
