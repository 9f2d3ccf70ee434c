package federation

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

type showFunc = func(context.Context, *host.Call, api.RepoShow) (api.RepoDetail, error)

func (svc *Service) followOps(show showFunc) []ops.Op {
	say := func(format string) func(*command.Printer, api.RepoDetail) {
		return func(w *command.Printer, r api.RepoDetail) { w.Line(format, r.Name) }
	}
	return []ops.Op{
		ops.Handle(api.RepoFollowOp, thenShow(svc.follow, show), func(w *command.Printer, r api.RepoDetail) {
			w.Line("Following %s from %s, as a %s. Its URL here is %s.", r.Name, r.Home, r.Access, r.URL)
		}),
		ops.Handle(api.RepoSyncOp, thenShow(svc.repoSync, show), printSync),
		ops.Handle(api.RepoAdoptOp, thenShow(svc.adopt, show),
			say("This forge is now the home of %s. Share it with the other followers, and have them follow it from here.")),
		ops.Handle(api.RepoHandoverOp, thenShow(svc.handOver, show),
			say("Handed %[1]s over, so it is read-only here. At its new home, run `repo adopt %[1]s --yes`.")),
		ops.Handle(api.RepoEpochOp, thenShow(svc.recovery.newEpoch, show),
			say("Signed a new epoch of %[1]s. A follower that has later entries must run `repo sync %[1]s --reset`.")),
	}
}

// thenShow makes a handler that changes the call's repository, and answers with how it then stands.
func thenShow[In any](change func(context.Context, *host.Call, In) error, show showFunc) func(context.Context, *host.Call, In) (api.RepoDetail, error) {
	return func(ctx context.Context, c *host.Call, in In) (api.RepoDetail, error) {
		if err := change(ctx, c, in); err != nil {
			return api.RepoDetail{}, err
		}
		return show(ctx, c, api.RepoShow{})
	}
}

func confirm(c *host.Call, in api.Confirmed, what string) error {
	if !in.Yes {
		return fault.New(fault.Usage, "%s %s cannot be undone", what, c.Repo.Name).Hint("add --yes to go ahead")
	}
	return nil
}

func (svc *Service) repoSync(ctx context.Context, c *host.Call, in api.RepoSync) error {
	need := host.Need{Permission: access.Identify} // a public repository lets in visitors too
	if in.Reset {
		need.Permission = access.Administer
	}
	if err := c.Authorize(ctx, need); err != nil {
		return err
	}
	if f := svc.follower(c.Repo); f != nil {
		return f.Sync(ctx, in.Reset)
	}
	return svc.callFollowers(ctx, c)
}

func printSync(w *command.Printer, r api.RepoDetail) {
	if r.Home == "" && r.Fault != "" {
		w.Line("Any followers of %s have been asked to sync.", r.Name)
		w.Block("\nfault: " + r.Fault)
		return
	}
	if r.Home == "" {
		w.Line("This forge is the home of %s. Any followers have been asked to sync.", r.Name)
		return
	}
	w.Line("%s is in step with %s, at entry %d.", r.Name, r.Home, r.Entries)
	view.PrintRefused(w, r)
}

// follow makes a copy of a peer's repository, or else makes nothing. A follower of that name gets the peer as its new home.
func (svc *Service) follow(ctx context.Context, c *host.Call, in api.RepoFollow) error {
	peer, err := svc.peers.named(in.Peer)
	if err != nil {
		return err
	}
	follow := accounts.Follow{Peer: peer.Name}
	if follow.Remote, err = accounts.RepoName(in.Repo); err != nil {
		return err
	}
	if follow.Repo, err = accounts.RepoName(cmp.Or(in.As, in.Repo)); err != nil {
		return err
	}
	listed, err := svc.Repos.Repo(ctx, follow.Repo)
	if err == nil && strings.EqualFold(listed.Name, follow.Repo) { // a name that a repository only once had is free
		return svc.changeHome(ctx, c, listed, follow, in.Reset)
	} else if err != nil && fault.KindOf(err) != fault.NotFound {
		return err
	}
	// The lock is taken after the long fetch, and held until the copy is on record.
	unlock := func() {}
	defer func() { unlock() }()
	listed, err = svc.Host.CopyRepo(ctx, c, follow.Repo, in.Public, func(git *refs.Repo, jail *jailer.Jailer) error {
		first := peering.Repo{Git: git, Jailer: jail, Erasing: func(_ context.Context, change func() error) error { return change() }}
		if err := peering.First(ctx, svc.followerConfig(first, func() *accounts.Follow { return &follow })); err != nil {
			return err
		}
		svc.addingFollow.Lock()
		unlock = svc.addingFollow.Unlock
		return svc.checkNotFollowed(ctx, follow, git.Snapshot().RepoID())
	})
	if err != nil {
		return err
	}
	if err := svc.Store.SetFollow(context.WithoutCancel(ctx), follow); err != nil {
		return err
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return err
	}
	svc.state.Of(c.Repo).source.Store(&follow) // someone may have opened it before its home was on record
	return nil
}

// checkNotFollowed refuses a second copy, since the home keeps one place in one outbox for each peer.
func (svc *Service) checkNotFollowed(ctx context.Context, follow accounts.Follow, id object.ID) error {
	follows, err := svc.Store.Follows(ctx)
	if err != nil {
		return err
	}
	for _, other := range follows {
		same := false
		if svc.Host.Use(ctx, other.Repo, func(r *host.Repo) error {
			same = r.Follows() && r.Git.Snapshot().RepoID() == id
			return nil
		}) != nil { // a copy that does not open is known only by its source
			same = strings.EqualFold(other.Peer, follow.Peer) && strings.EqualFold(other.Remote, follow.Remote)
		}
		if same {
			return fault.New(fault.Conflict, "this forge already follows that repository, as %s", other.Repo).Hint("`repo sync %s` brings it up to date", other.Repo)
		}
	}
	return context.Cause(ctx)
}

// changeHome keeps the new home only if its ledger goes on from this copy.
func (svc *Service) changeHome(ctx context.Context, c *host.Call, listed accounts.Repo, follow accounts.Follow, reset bool) (err error) {
	if c.Repo, err = c.Open(listed); err != nil {
		return err
	}
	f, before := svc.follower(c.Repo), svc.state.Of(c.Repo).source.Load()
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
	svc.state.Of(c.Repo).source.Store(&follow)
	f.Disconnect()
	if err = f.Sync(ctx, reset); err != nil && c.Repo.Git.Snapshot().Home().Peer != follow.Peer {
		svc.state.Of(c.Repo).source.Store(before)
		f.Disconnect()
		return fault.Reset.Fill(err, command+" --reset") // `repo sync` would now go to the old home
	}
	// The new home has been taken, even if the rest of the sync failed.
	return errors.Join(svc.Store.SetFollow(context.WithoutCancel(ctx), follow), err)
}

// adopt makes this forge the home of the call's repository.
func (svc *Service) adopt(ctx context.Context, c *host.Call, in api.Confirmed) error {
	if err := confirm(c, in, "adopting"); err != nil {
		return err
	}
	r := c.Repo
	f := svc.follower(r)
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
	svc.state.Of(r).follower.Store(nil)
	f.Stop()
	// The mirrors count entries, which are now the ledger's.
	return errors.Join(peering.Salvage(ctx, svc.parts(r), hidden), svc.RestartMirrors(r), svc.Store.SetFollow(ctx, accounts.Follow{Repo: r.Name}),
		svc.Runs(r).Abandon(ctx, func(peer string) bool { return peer != "" && peer != was }))
}
