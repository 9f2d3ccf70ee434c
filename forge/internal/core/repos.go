package core

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// deletedSuffix marks a folder that no repository has any more.
const deletedSuffix = ".deleted"

// Repo is an open repository, with everything that works on it.
type Repo struct {
	Name   string // changes only during [Call.Exclusive]
	Dir    string
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Store
	Checks *checks.Runner
	Queue  *queue.Queue
	repoRuns
	repoQueue
	repoMemory
	repoMirrors
	repoTriggers
	repoWebhooks
	repoPeers
	repoPurge

	listed  atomic.Pointer[accounts.Repo]
	editing sync.Mutex // keeps listed in step with the accounts

	closed  chan struct{}
	opening sync.Mutex

	// The Core's lock guards these.
	users     int
	deleted   bool
	exclusion *exclusion
}

// Listed is the repository's entry in the accounts, as it is now.
func (r *Repo) Listed() accounts.Repo { return *r.listed.Load() }

func (c *Core) repoPath(dir string) string { return filepath.Join(c.Dir, "repos", dir) }

// sweep never removes a folder just because the accounts do not name it: they may be the ones at fault.
func (c *Core) sweep(ctx context.Context) error {
	if err := durable.MkdirAll(c.repoPath("")); err != nil {
		return err
	}
	folders, err := os.ReadDir(c.repoPath(""))
	known, listErr := c.Accounts.Repos.Repos(ctx)
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	for _, folder := range folders {
		var err error
		path := c.repoPath(folder.Name())
		switch {
		case strings.HasSuffix(path, deletedSuffix):
			err = os.RemoveAll(path)
		case slices.ContainsFunc(known, func(r accounts.Repo) bool { return r.Dir == folder.Name() }):
			err = refs.Sweep(path) // again when it opens, which fails if this does
		default:
			c.Log.Warn("no repository has this folder; remove it if you do not need it", "path", path)
		}
		if err != nil {
			c.Log.Error("cannot clear away what a crash left", "path", path, "error", err)
		}
	}
	return nil
}

// hold keeps a repository on disk until it is released. It waits while a call has the repository to itself.
func (c *Core) hold(ctx context.Context, listed accounts.Repo) (*Repo, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.repos[listed.Dir]
	if r == nil {
		r = &Repo{Name: listed.Name, Dir: listed.Dir}
		r.listed.Store(&listed)
		c.repos[listed.Dir] = r
	}
	for r.exclusion != nil {
		over := r.exclusion.over
		c.mu.Unlock()
		select {
		case <-over:
		case <-ctx.Done():
		}
		c.mu.Lock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if r.deleted { // its last user may be closing it
		return nil, accounts.NoRepo(listed.Name)
	}
	r.users++
	return r, nil
}

// acquire holds a repository, and opens it.
func (c *Core) acquire(ctx context.Context, listed accounts.Repo) (*Repo, error) {
	r, err := c.hold(ctx, listed)
	if err != nil {
		return nil, err
	}
	if err := c.load(r); err != nil {
		c.release(r)
		return nil, err
	}
	return r, nil
}

// setGoing opens a repository for what must happen in it with nobody calling.
func (c *Core) setGoing(listed accounts.Repo, what string) {
	r, err := c.acquire(context.Background(), listed)
	if err != nil {
		c.Log.Error("cannot resume a repository's "+what, "repo", listed.Name, "error", err)
		return
	}
	c.release(r)
}

func (c *Core) load(r *Repo) error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.Git != nil {
		return nil
	}
	git, err := c.storage.Open(c.repoPath(r.Dir))
	if err != nil {
		return err
	}
	if r.Jailer, err = jailer.New(git, jailer.Config{
		Files: []jailer.File{triggers.File}, Quota: c.RepoQuota, MaxLFSSize: c.MaxLarge, HeldFor: c.KeepHeldPushes, Announce: c.Announce,
	}); err != nil {
		git.Close()
		return err
	}
	r.Git, r.closed = git, make(chan struct{})
	go c.announceEntries(git, r.closed)
	go c.keepPacked(r.Name, git, r.closed)
	return c.startServices(r)
}

// startServices starts all that works on an open repository, or else closes it. The caller holds r.opening.
func (c *Core) startServices(r *Repo) error {
	r.Places = places.NewStore(places.Config{Repo: r.Git, Jailer: r.Jailer, Directory: c.directory(r)})
	for _, open := range []func(*Repo) error{c.openRecovery, c.openMemory, c.openRuns, c.openChecks, c.resumePurge, c.openQueue, c.openMirrors, c.openTriggers, c.openWebhooks, c.openFollower} {
		if err := open(r); err != nil {
			r.close()
			r.Git = nil
			return err
		}
	}
	return nil
}

func (c *Core) release(r *Repo) {
	c.mu.Lock()
	r.users--
	last := r.users == 0 && r.deleted
	if r.exclusion != nil {
		select {
		case r.exclusion.released <- struct{}{}:
		default: // it has yet to look at an earlier release
		}
	}
	c.mu.Unlock()
	if !last {
		return
	}
	r.close()
	path := c.repoPath(r.Dir)
	if err := cmp.Or(os.Rename(path, path+deletedSuffix), os.RemoveAll(path+deletedSuffix)); err != nil {
		c.Log.Warn("a deleted repository is still on disk", "path", path, "error", err)
	}
	c.mu.Lock()
	delete(c.repos, r.Dir)
	c.mu.Unlock()
}

func (r *Repo) close() {
	if r.Git != nil {
		close(r.closed)
		r.stopWriters()
		r.closeMemory()
		r.Git.Close()
	}
}

// stopWriters stops all that changes the repository, or sends from it, with nobody calling.
func (r *Repo) stopWriters() {
	r.closeFollower()
	r.closeWebhooks()
	r.closeTriggers()
	r.closeMirrors()
	r.closeQueue()
	r.closeRuns()
}

// CreateRepo makes a repository with the caller as its maintainer.
func (c *Call) CreateRepo(ctx context.Context, name, trunk string, public bool) (accounts.Repo, error) {
	listed := accounts.Repo{Name: name, Dir: strings.ReplaceAll(name, "/", "+") + "." + refs.NewID() + ".git", Public: public}
	path := c.repoPath(listed.Dir)
	git, err := c.storage.Create(path, name, trunk, c.Actor())
	if err != nil {
		return listed, err
	}
	git.Close()
	// The name is taken last, so that it never leads to a repository that is not whole.
	if err := c.Accounts.Repos.AddRepo(context.WithoutCancel(ctx), listed, c.Account.Name); err != nil {
		return listed, cmp.Or(os.RemoveAll(path), err)
	}
	return c.Accounts.Repos.Repo(ctx, name)
}

// DeleteRepo frees the name of the call's repository, and ends all that is under way in it.
// Its folder goes with its last user.
func (c *Call) DeleteRepo(ctx context.Context) error {
	if err := c.Accounts.Repos.DeleteRepo(ctx, c.Repo.Name); err != nil {
		return err
	}
	c.Core.mu.Lock()
	c.Repo.deleted = true
	c.Core.mu.Unlock()
	c.Recheck(ctx)
	return nil
}
