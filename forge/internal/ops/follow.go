package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

const (
	// A sync names this much of what the home refused. `push list` has the rest.
	maxRefusalsShown = 10
	refusalsShownFor = 24 * time.Hour
)

func followOps() []op {
	say := func(format string) func(*command.Printer, api.RepoDetail) {
		return func(w *command.Printer, r api.RepoDetail) { w.Line(format, r.Name) }
	}
	return []op{
		Handle(api.RepoFollowOp, Call.repoFollow, func(w *command.Printer, r api.RepoDetail) {
			w.Line("Following %s from %s, as a %s. Its URL here is %s.", r.Name, r.Home, r.Access, r.URL)
		}),
		Handle(api.RepoSyncOp, Call.repoSync, printSync),
		Handle(api.RepoAdoptOp, confirmed("adopting", (*core.Call).Adopt), say("This forge is now the home of %s. Share it with the other followers, and have them follow it from here.")),
		Handle(api.RepoHandoverOp, func(c Call, ctx context.Context, in api.RepoHandover) (api.RepoDetail, error) {
			return confirmed("handing over", func(c *core.Call, ctx context.Context) error { return c.HandOver(ctx, in.Peer) })(c, ctx, in.Confirmed)
		}, say("Handed %[1]s over, so it is read-only here. At its new home, run `repo adopt %[1]s --yes`.")),
		Handle(api.RepoEpochOp, confirmed("a new epoch of", (*core.Call).NewEpoch), say("Signed a new epoch of %[1]s. A follower that has later entries must run `repo sync %[1]s --reset`.")),
	}
}

func confirmed(what string, do func(*core.Call, context.Context) error) func(Call, context.Context, api.Confirmed) (api.RepoDetail, error) {
	return func(c Call, ctx context.Context, in api.Confirmed) (api.RepoDetail, error) {
		if !in.Yes {
			return api.RepoDetail{}, fault.New(fault.Usage, "%s %s cannot be undone", what, c.Repo.Name).Hint("add --yes to go ahead")
		}
		if err := do(c.Call, ctx); err != nil {
			return api.RepoDetail{}, err
		}
		return c.repoShow(ctx, api.RepoShow{})
	}
}

func (c Call) repoFollow(ctx context.Context, in api.RepoFollow) (api.RepoDetail, error) {
	peer, peerErr := c.Peer(in.Peer)
	remote, remoteErr := accounts.RepoName(in.Repo)
	name, err := accounts.RepoName(cmp.Or(in.As, in.Repo))
	if err = cmp.Or(peerErr, remoteErr, err); err == nil {
		err = c.FollowRepo(ctx, accounts.Follow{Repo: name, Peer: peer.Name, Remote: remote}, in.Public, in.Reset)
	}
	if err != nil {
		return api.RepoDetail{}, err
	}
	return c.repoShow(ctx, api.RepoShow{})
}

func (c Call) repoSync(ctx context.Context, in api.RepoSync) (api.RepoDetail, error) {
	need := core.Need{Permission: access.Identify} // a public repository lets in visitors too
	if in.Reset {
		need.Permission = access.Administer
	}
	err := c.Authorize(ctx, need)
	if f := c.Repo.Follower(); err == nil && f != nil {
		err = f.Sync(ctx, in.Reset)
	} else if err == nil {
		err = c.CallFollowers(ctx)
	}
	if err != nil {
		return api.RepoDetail{}, err
	}
	return c.repoShow(ctx, api.RepoShow{})
}

func followingOf(r *core.Repo) (out api.Following) {
	f := r.Follower()
	if f == nil {
		if err := r.Git.Writable(); err != nil {
			out.Fault = fault.Repo.Fill(err, r.Name).Error()
		}
		return out
	}
	home, status := r.Git.Snapshot().Home(), f.Status()
	out = api.Following{Home: home.Peer, Access: string(accounts.Reader), LastSync: status.Synced, Fault: fault.Stored(status.Fault).For(r.Name)}
	if home.Writer {
		out.Access = string(accounts.Writer)
	}
	return out
}

func (c Call) describeSync(ctx context.Context, maintains bool) (out api.Sync, err error) {
	f := c.Repo.Follower()
	if f == nil {
		if maintains && len(c.Peers()) > 0 {
			out.Shares, err = c.shares(ctx)
		}
		return out, err
	}
	status := f.Status()
	for _, v := range status.Verdicts {
		if len(out.Refused) < maxRefusalsShown && (v.Verdict == jailer.Held || (v.Verdict == jailer.Discarded && time.Since(v.Time) < refusalsShownFor)) {
			out.Refused = append(out.Refused, c.pushOf(v))
		}
	}
	if c.Account.Admin && c.Run == nil {
		out.Proof = status.Fork
	}
	waiting, _, err := c.Repo.Git.Replication.Outbox()
	out.Pending = len(waiting)
	return out, err
}

// homeVerdicts are the home's on this forge's work. They stand in place of this forge's own.
func (c Call) homeVerdicts() []jailer.Record {
	if f := c.Repo.Follower(); f != nil {
		return f.Status().Verdicts
	}
	return nil
}

func (c Call) pushes(verdict jailer.Verdict, limit int) ([]jailer.Record, error) {
	fromHome := c.homeVerdicts()
	records, err := c.Repo.Jailer.Pushes.List(verdict, limit+len(fromHome))
	if len(fromHome) == 0 {
		return records, err
	}
	for _, v := range fromHome {
		if records = slices.DeleteFunc(records, func(r jailer.Record) bool { return r.ID == v.ID }); verdict == "" || v.Verdict == verdict {
			records = append(records, v)
		}
	}
	slices.SortStableFunc(records, func(x, y jailer.Record) int { return y.Time.Compare(x.Time) })
	return records, err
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
	printRefused(w, r)
}

func printRefused(w *command.Printer, r api.RepoDetail) {
	for _, p := range r.Refused {
		w.Line("\nAt %s, push %s by %s is %s. %s", r.Home, p.ID, p.Actor, p.Verdict, describeUpdates(p.Updates))
		for _, f := range p.Findings {
			w.Block(f.String())
		}
	}
}

func printFollowing(w *command.Printer, r api.RepoDetail) {
	if r.Home != "" {
		w.Line("")
		w.Fields("home", r.Home, "access", r.Access, "last sync", when(r.LastSync), "pending changes", r.Pending)
	}
	if r.Fault != "" {
		w.Block("\nfault: " + r.Fault)
	}
	if r.Proof != nil {
		w.Block("\nThe entry here:\n\n" + r.Proof.Ours + "\nThe entry at " + r.Home + ":\n\n" + r.Proof.Theirs)
	}
	if printRefused(w, r); len(r.Shares) > 0 {
		w.Line("")
		printShares(w, r.Shares)
	}
}
