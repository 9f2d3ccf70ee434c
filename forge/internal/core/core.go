// Package core is a forge's state, and the [Call] through which anyone reaches it.
//
// A transport proves who is calling and nothing more. What the caller may do is asked here, of
// OpenFGA, and asked again for calls under way whenever accounts change.
package core

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// Config is what a forge is made from.
type Config struct {
	Dir    string // the data directory, which the caller has locked
	Key    ssh.Signer
	SSHURL string // such as ssh://git@forge.example.com:2222
	// HTTPURL is where a browser reaches the forge.
	HTTPURL string
	Log     *slog.Logger
	Runs    RunConfig
	Issuer  string // of single sign-on, if there is any
	OpenFGA access.Server

	RepoQuota, MaxPack, MaxLarge   int64
	KeepWorkspaces, KeepHeldPushes time.Duration
}

// Core is one forge.
type Core struct {
	Config
	Accounts *accounts.Store
	Vault    *vault.Vault

	access  *access.Checker
	storage *refs.Storage
	forgeRuns
	forgePeers
	changes broadcast

	mu    sync.Mutex
	repos map[string]*Repo // by folder
	calls map[*Call]struct{}
}

// Open loads the accounts, and clears away what a crash left. Repositories are opened on first use.
func Open(ctx context.Context, config Config) (*Core, error) {
	c := &Core{Config: config, Vault: vault.In(config.Dir), repos: map[string]*Repo{}, calls: map[*Call]struct{}{}}
	var err error
	if c.storage, err = refs.NewStorage(ctx, refs.Config{Key: c.Key, Log: c.Log, MaxPack: c.MaxPack}); err != nil {
		return nil, err
	}
	if c.Accounts, err = accounts.Open(ctx, filepath.Join(c.Dir, accounts.File)); err != nil {
		return nil, err
	}
	if c.access, err = access.Open(ctx, c.OpenFGA); err != nil {
		return nil, errors.Join(err, c.Accounts.Close())
	}
	for _, start := range []func(context.Context) error{c.sweep, c.startPeers, c.startRuns, c.startQueues, c.startMirrors, c.startListening, c.startFollowers, c.startExpiry} {
		if err := start(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Close must come after the last call has ended.
func (c *Core) Close() error {
	c.stopPeers()
	c.stopQueues()
	c.InterruptRuns()
	for _, r := range c.repos {
		r.close()
	}
	c.access.Close()
	return c.Accounts.Close()
}
