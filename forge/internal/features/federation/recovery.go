package federation

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const (
	kindRecovered   = "recovered"
	maxRecoveryWait = 20 * time.Second
)

// Recovery keeps a restored repository read-only until its followers have sent what it lacks.
// It must open a repository before any service that writes to it.
func (svc *Service) Recovery() ops.Feature {
	return ops.Feature{Service: host.Service{Start: svc.recovery.noteRestore, Open: func(r *host.Repo) error { return svc.recovery.review(context.Background(), r) }}}
}

// recovery follows each repository from its restore until it is writable again.
type recovery struct {
	Config
	peers *peerList
	state host.State[recoveryState]
}

type recoveryState struct {
	mu         sync.Mutex
	recovering bool
}

// noteRestore moves the fact that the forge was restored from a file into the accounts.
func (rec *recovery) noteRestore(ctx context.Context) error {
	mark := filepath.Join(rec.Dir, host.RestoredMark)
	if _, err := os.Stat(mark); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := rec.Store.AwaitPeers(ctx); err != nil {
		return err
	}
	if err := failpoint.Remove(mark); err != nil {
		return err
	}
	return durable.Sync(rec.Dir)
}

// awaited lists the peers that a restored repository has yet to hear from.
func (rec *recovery) awaited(ctx context.Context, r *host.Repo) (peers []string, err error) {
	if len(rec.peers.all()) == 0 || r.Git.Replication.HandedOver(r.Git.Snapshot()) {
		return nil, nil
	}
	shares, err := rec.Store.Shares(ctx, r.Name)
	for _, share := range shares {
		if share.Awaited {
			peers = append(peers, share.Peer)
		}
	}
	return peers, err
}

// checkNotAwaited keeps a restored repository from going on without a peer, and with no new epoch to tell it so.
func (rec *recovery) checkNotAwaited(ctx context.Context, r *host.Repo, peer string) error {
	if peers, err := rec.awaited(ctx, r); !slices.ContainsFunc(peers, func(name string) bool { return strings.EqualFold(name, peer) }) {
		return err
	}
	return fault.New(fault.Conflict, "%s was restored, and waits for the newer entries that %s may hold", r.Name, peer).
		Hint("to go on without them, an admin first runs `repo epoch %s --yes`", r.Name)
}

// review keeps a restored repository read-only while a follower may hold entries that it has lost.
// A new entry would share its number with one of those, which is what a lying home looks like.
func (rec *recovery) review(ctx context.Context, r *host.Repo) error {
	state := rec.state.Of(r)
	state.mu.Lock()
	defer state.mu.Unlock()
	peers, err := rec.awaited(ctx, r)
	if err == nil && r.Git.Replication.HandedOver(r.Git.Snapshot()) { // so it writes no entry that a follower could know for another
		err = rec.Store.HeardFrom(ctx, r.Name, "")
	}
	switch {
	case err != nil:
		return err
	case len(peers) > 0:
		state.recovering = true
		r.Git.Replication.Freeze(fault.New(fault.Conflict, "%s is read-only: the forge was restored, and waits for the newer entries that its followers may hold (%s)",
			r.Name, strings.Join(peers, ", ")).Hint("they send them by themselves; to go on without them, an admin runs `repo epoch %s --yes`", r.Name))
	case state.recovering:
		state.recovering = false
		r.Git.Replication.Freeze(nil)
		if r.Git.Replication.HandedOver(r.Git.Snapshot()) { // by one of those entries
			return nil
		}
		_, err = r.Jailer.Admit(context.WithoutCancel(ctx), refs.Transaction{Kind: kindRecovered, Actor: refs.Actor{Name: r.Git.Forge().Name}})
		return errors.Join(err, rec.Runs(r).Resume()) // it is writable again either way
	}
	return nil
}

// heardFrom notes that a peer, or given no name every peer, has nothing more for a restored repository.
func (rec *recovery) heardFrom(ctx context.Context, r *host.Repo, peer string) error {
	if err := rec.Store.HeardFrom(ctx, r.Name, peer); err != nil {
		return err
	}
	return rec.review(ctx, r)
}

// newEpoch has a restored repository go on from what it has.
func (rec *recovery) newEpoch(ctx context.Context, c *host.Call, in api.Confirmed) error {
	if err := confirm(c, in, "a new epoch of"); err != nil {
		return err
	}
	if peers, err := rec.awaited(ctx, c.Repo); err != nil {
		return err
	} else if len(peers) == 0 {
		return fault.New(fault.Conflict, "%s waits for no follower, so it needs no new epoch", c.Repo.Name).Hint("only a restored home does")
	}
	if err := c.Repo.Git.Replication.NewEpoch(ctx, c.Actor()); err != nil {
		return err
	}
	return rec.heardFrom(context.WithoutCancel(ctx), c.Repo, "")
}

// callFollowers has the followers of the call's repository sync now. A restored one waits a while for them.
func (svc *Service) callFollowers(ctx context.Context, c *host.Call) error {
	if err := svc.wakeFollowers(ctx, c.Repo.Name); err != nil {
		return err
	}
	for patience := time.After(maxRecoveryWait); ; {
		changed := svc.Host.Changed()
		if peers, err := svc.recovery.awaited(ctx, c.Repo); err != nil {
			return err
		} else if len(peers) == 0 {
			return svc.recovery.review(ctx, c.Repo)
		}
		select {
		case <-changed:
		case <-patience:
			return c.Repo.Git.Writable()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
