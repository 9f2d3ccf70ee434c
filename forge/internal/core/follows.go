package core

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/peering"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

type repoPeers struct {
	source    atomic.Pointer[accounts.Follow]
	follower  atomic.Pointer[peering.Follower]
	peerTurns sync.Map // from a peer's fingerprint to the lock on its offers

	recovery   sync.Mutex
	recovering bool
}

// Follows reports whether another forge is the repository's home.
func (r *Repo) Follows() bool { return r.Git.Snapshot().Follows() }

// Follower is nil unless the repository is open, and [Repo.Follows].
func (r *Repo) Follower() *peering.Follower { return r.follower.Load() }

func (r *Repo) parts() peering.Repo {
	return peering.Repo{Git: r.Git, Jailer: r.Jailer, Places: r.Places, Runs: r.Runs, Memory: r.Memory, Erasing: r.erasing}
}

// startFollowers opens the repositories whose homes are elsewhere, which sets their syncs going.
func (c *Core) startFollowers(ctx context.Context) error {
	follows, err := c.Accounts.Peers.Follows(ctx)
	for _, f := range follows {
		if err := c.withRepo(ctx, f.Repo, func(*Repo) error { return nil }); err != nil {
			c.Log.Error("cannot open a repository", "repo", f.Repo, "error", err)
		}
	}
	return cmp.Or(err, c.wakeFollowers(ctx, ""))
}

func (c *Core) openRecovery(r *Repo) error { return c.reviewRecovery(context.Background(), r) }

func (c *Core) openFollower(r *Repo) error {
	if !r.Follows() {
		return nil
	}
	follows, err := c.Accounts.Peers.Follows(context.Background())
	if err != nil {
		return err
	}
	source := accounts.Follow{Repo: r.Name, Peer: r.Git.Snapshot().Home().Peer, Remote: r.Name}
	if at := slices.IndexFunc(follows, func(f accounts.Follow) bool { return strings.EqualFold(f.Repo, r.Name) }); at >= 0 {
		source = follows[at]
	}
	r.source.Store(&source)
	f, err := peering.Follow(c.followerConfig(r.parts(), r.source.Load))
	r.follower.Store(f)
	return err
}

func (r *Repo) closeFollower() {
	if f := r.follower.Swap(nil); f != nil {
		f.Stop()
	}
}

func (c *Core) followerConfig(repo peering.Repo, source func() *accounts.Follow) peering.Config {
	return peering.Config{Repo: repo, Key: c.Key, Log: c.Log.With("repo", source().Repo), Announce: c.Announce, Source: func() (peering.Peer, string, error) {
		now := source()
		peer, err := c.Peer(now.Peer)
		if err != nil {
			err = fault.New(fault.NotFound, "the repository's home, %s, is no longer a peer of this forge", now.Peer).
				Hint("an admin can add it again with `peer add`, or make this forge the home with `repo adopt %s --yes`", now.Repo)
		}
		return peer, now.Remote, err
	}}
}

// FollowRepo makes a copy of a peer's repository, or else makes nothing. A follower of that name gets the peer as its new home.
func (c *Call) FollowRepo(ctx context.Context, follow accounts.Follow, public, reset bool) error {
	listed, err := c.Accounts.Repos.Repo(ctx, follow.Repo)
	if err == nil && strings.EqualFold(listed.Name, follow.Repo) { // a name that a repository only once had is free
		return c.changeHome(ctx, listed, follow, reset)
	} else if err != nil && fault.KindOf(err) != fault.NotFound {
		return err
	}
	listed = accounts.Repo{Name: follow.Repo, Dir: strings.ReplaceAll(follow.Repo, "/", "+") + "." + refs.NewID() + ".git", Public: public}
	path := c.repoPath(listed.Dir)
	// Until it is whole it has a name that the next start clears away.
	defer os.RemoveAll(path + deletedSuffix)
	id, err := c.fetchFirst(ctx, path+deletedSuffix, follow)
	if err != nil {
		return err
	}
	c.addingFollow.Lock()
	defer c.addingFollow.Unlock()
	if err := c.checkNotFollowed(ctx, follow, id); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err = cmp.Or(failpoint.Rename(path+deletedSuffix, path), durable.Sync(c.repoPath(""))); err == nil {
		err = c.Accounts.Repos.AddRepo(ctx, listed, c.Account.Name)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(path))
	}
	if err = c.Accounts.Peers.SetFollow(ctx, follow); err == nil {
		listed, err = c.Accounts.Repos.Repo(ctx, follow.Repo)
	}
	if err == nil {
		c.Repo, err = c.Open(listed)
	}
	if err == nil {
		c.Repo.source.Store(&follow) // someone may have opened it before its home was on record
	}
	return err
}

// fetchFirst returns the repository's ID.
func (c *Call) fetchFirst(ctx context.Context, dir string, follow accounts.Follow) (id object.ID, err error) {
	git, err := c.storage.Follow(dir)
	if err != nil {
		return id, err
	}
	defer git.Close()
	first := peering.Repo{Git: git, Erasing: func(_ context.Context, change func() error) error { return change() }}
	if first.Jailer, err = jailer.New(git, jailer.Config{Quota: c.RepoQuota}); err != nil {
		return id, err
	}
	err = peering.First(ctx, c.followerConfig(first, func() *accounts.Follow { return &follow }))
	return git.Snapshot().RepoID(), err
}

// checkNotFollowed refuses a second copy, since the home keeps one place in one outbox for each peer.
func (c *Core) checkNotFollowed(ctx context.Context, follow accounts.Follow, id object.ID) error {
	follows, err := c.Accounts.Peers.Follows(ctx)
	for _, other := range follows {
		same := false
		if c.withRepo(ctx, other.Repo, func(r *Repo) error {
			same = r.Follows() && r.Git.Snapshot().RepoID() == id
			return nil
		}) != nil { // a copy that does not open is known only by its source
			same = strings.EqualFold(other.Peer, follow.Peer) && strings.EqualFold(other.Remote, follow.Remote)
		}
		if same {
			return fault.New(fault.Conflict, "this forge already follows that repository, as %s", other.Repo).Hint("`repo sync %s` brings it up to date", other.Repo)
		}
	}
	return cmp.Or(err, context.Cause(ctx))
}

// changeHome keeps the new home only if its ledger goes on from this copy.
func (c *Call) changeHome(ctx context.Context, listed accounts.Repo, follow accounts.Follow, reset bool) (err error) {
	if c.Repo, err = c.Open(listed); err != nil {
		return err
	}
	f, before := c.Repo.Follower(), c.Repo.source.Load()
	command := "repo follow " + follow.Peer + " " + follow.Remote
	inUse := fault.New(fault.Conflict, "the repository name %s is already in use here", listed.Name)
	switch {
	case c.Repo.Git.Replication.HandedOver(c.Repo.Git.Snapshot()):
		return fault.New(fault.Conflict, "%s, by the copy that was handed over, which cannot become a follower", inUse.Cause).
			Hint("make a new copy beside it with `%s --as NAME`", command)
	case f == nil:
		return inUse.Hint("give the copy another name with `%s --as NAME`", command)
	case before.Peer == follow.Peer && strings.EqualFold(before.Remote, follow.Remote):
		return inUse.Hint("it is that copy, and `repo sync %s` brings it up to date", listed.Name)
	case follow.Repo != follow.Remote:
		command += " --as " + follow.Repo
	}
	c.Repo.source.Store(&follow)
	f.Disconnect()
	if err = f.Sync(ctx, reset); err != nil && c.Repo.Git.Snapshot().Home().Peer != follow.Peer {
		c.Repo.source.Store(before)
		f.Disconnect()
		return fault.Reset.Fill(err, command+" --reset") // `repo sync` would now go to the old home
	}
	return cmp.Or(c.Accounts.Peers.SetFollow(context.WithoutCancel(ctx), follow), err)
}

// Adopt makes this forge the home of the call's repository.
func (c *Call) Adopt(ctx context.Context) error {
	r := c.Repo
	f := r.Follower()
	if f == nil {
		return r.Git.Replication.Adopt(c.Actor()) // which says why not
	}
	was := r.Git.Snapshot().Home().Peer
	_ = f.Sync(ctx, false) // the home may be there after all, and have more
	var hidden map[string]object.ID
	err := f.During(ctx, func() (err error) {
		if hidden, err = r.Git.Replication.Shadowed(); err != nil {
			return err
		}
		return r.Git.Replication.Adopt(c.Actor())
	})
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	r.closeFollower()
	r.mirrorsMu.Lock()
	defer r.mirrorsMu.Unlock()
	r.closeMirrors() // they count entries, which are now the ledger's
	return errors.Join(peering.Salvage(ctx, r.parts(), hidden), c.openMirrors(r), c.Accounts.Peers.SetFollow(ctx, accounts.Follow{Repo: r.Name}),
		r.Runs.Abandon(ctx, func(peer string) bool { return peer != "" && peer != was }))
}
