package federation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

// follower is nil unless the repository is open, and another forge is its home.
func (svc *Service) follower(r *host.Repo) *peering.Follower { return svc.state.Of(r).follower.Load() }

// Sync exchanges work with a repository's home now, if it has one.
func (svc *Service) Sync(ctx context.Context, r *host.Repo) error {
	if f := svc.follower(r); f != nil {
		return f.Sync(ctx, false)
	}
	return nil
}

// HomeName is the name that a followed repository has at its home. It is empty for any other repository.
func (svc *Service) HomeName(r *host.Repo) string {
	if source := svc.state.Of(r).source.Load(); source != nil && svc.follower(r) != nil {
		return source.Remote
	}
	return ""
}

func (svc *Service) pending(ctx context.Context, _ []accounts.Repo) ([]string, error) {
	follows, err := svc.Store.Follows(ctx)
	return ops.Each(follows, func(f accounts.Follow) string { return f.Repo }), err
}

func (svc *Service) startFollower(r *host.Repo) error {
	if !r.Follows() {
		return nil
	}
	follows, err := svc.Store.Follows(context.Background())
	if err != nil {
		return err
	}
	source := accounts.Follow{Repo: r.Name, Peer: r.Git.Snapshot().Home().Peer, Remote: r.Name}
	if at := slices.IndexFunc(follows, func(f accounts.Follow) bool { return strings.EqualFold(f.Repo, r.Name) }); at >= 0 {
		source = follows[at]
	}
	svc.state.Of(r).source.Store(&source)
	f, err := peering.Follow(svc.followerConfig(svc.parts(r), svc.state.Of(r).source.Load))
	if err != nil {
		return err
	}
	svc.state.Of(r).follower.Store(f)
	r.OnStop(f.Stop)
	return nil
}

func (svc *Service) followerConfig(repo peering.Repo, source func() *accounts.Follow) peering.Config {
	return peering.Config{Repo: repo, Key: svc.Key, Log: svc.Log.With("repo", source().Repo), Announce: svc.Host.Announce, Source: func() (peering.Peer, string, error) {
		now := source()
		peer, err := svc.peers.named(now.Peer)
		if err != nil {
			err = fault.New(fault.NotFound, "the repository's home, %s, is no longer a peer of this forge", now.Peer).
				Hint("an admin can add it again with `peer add`, or make this forge the home with `repo adopt %s --yes`", now.Repo)
		}
		return peer, now.Remote, err
	}}
}

func (svc *Service) eachFollower(home string, do func(*peering.Follower)) {
	for _, r := range svc.Host.Repos() {
		state := svc.state.Of(r)
		if f := state.follower.Load(); f != nil && strings.EqualFold(state.source.Load().Peer, home) {
			do(f)
		}
	}
}

// HomeVerdicts are the home's on this forge's work. They stand in place of this forge's own.
func (svc *Service) HomeVerdicts(r *host.Repo) []jailer.Record {
	if f := svc.follower(r); f != nil {
		return f.Status().Verdicts
	}
	return nil
}

// Following says how a repository stands with its home, or why it is read-only.
func (svc *Service) Following(r *host.Repo) (out api.Following) {
	f := svc.follower(r)
	if f == nil {
		if err := r.Git.Writable(); err != nil {
			out.Fault = fault.Repo.Fill(err, r.Name).Error()
		}
		return out
	}
	home, status := r.Git.Snapshot().Home(), f.Status()
	out = api.Following{Home: home.Peer, Access: string(accounts.Reader), LastSync: status.Synced, Fault: status.Fault.For(r.Name)}
	if home.Writer {
		out.Access = string(accounts.Writer)
	}
	return out
}

const (
	// A sync names this much of what the home refused. `push list` has the rest.
	maxRefusalsShown = 10
	refusalsShownFor = 24 * time.Hour
)

// DescribeSync gives a follower's pending and refused work, or to a maintainer at home the shares.
func (svc *Service) DescribeSync(ctx context.Context, c *host.Call, maintains bool) (out api.Sync, err error) {
	f := svc.follower(c.Repo)
	if f == nil {
		if maintains && len(svc.peers.all()) > 0 {
			out.Shares, err = svc.shares(ctx, c.Repo)
		}
		return out, err
	}
	status := f.Status()
	for _, v := range status.Verdicts {
		if len(out.Refused) < maxRefusalsShown && (v.Verdict == jailer.Held || (v.Verdict == jailer.Discarded && time.Since(v.Time) < refusalsShownFor)) {
			out.Refused = append(out.Refused, view.Push(c.Repo, v))
		}
	}
	if c.Account.Admin && c.Run == nil {
		out.Proof = status.Fork
	}
	waiting, _, err := c.Repo.Git.Replication.Outbox()
	out.Pending = len(waiting)
	return out, err
}
