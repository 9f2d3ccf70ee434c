package core

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/peering"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

const (
	// RestoredMark is the file in the data directory that says it has been put back from a backup.
	RestoredMark    = "restored"
	kindRecovered   = "recovered"
	maxRecoveryWait = 20 * time.Second
)

// startPeers comes before any repository is opened.
func (c *Core) startPeers(ctx context.Context) error {
	c.wakeContext, c.stopWaking = context.WithCancel(context.Background())
	mark := filepath.Join(c.Dir, RestoredMark)
	_, err := os.Stat(mark)
	if err == nil {
		if err = c.Accounts.Peers.AwaitPeers(ctx); err == nil {
			err = cmp.Or(failpoint.Remove(mark), durable.Sync(c.Dir))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.loadPeers(ctx)
}

func (c *Core) stopPeers() {
	if c.stopWaking != nil {
		c.stopWaking()
		c.waking.Wait()
	}
}

// wakeFollowers tells the peers that one repository, or given no name any, is shared with to sync now.
// They would by themselves, but may be backing off.
func (c *Core) wakeFollowers(ctx context.Context, repo string) error {
	shares, err := c.Accounts.Peers.Shares(ctx, repo)
	for _, known := range c.Peers() {
		if slices.ContainsFunc(shares, func(s accounts.Share) bool { return strings.EqualFold(s.Peer, known.Name) }) {
			c.waking.Go(func() {
				_ = peering.Wake(c.wakeContext, c.Key, peering.Peer{Name: known.Name, Address: known.Address, Key: known.Key}) // it polls as well
			})
		}
	}
	return err
}

// Share gives a peer a role on the call's repository, or with an empty one takes it away at once.
func (c *Call) Share(ctx context.Context, name string, role accounts.Role) error {
	peer, err := c.Peer(name)
	if err = cmp.Or(c.Repo.Git.Snapshot().AtHome("share it"), err); err == nil && role != "" {
		err = c.checkRoomFor(ctx, c.Repo, peer)
	}
	if err == nil && role == "" {
		err = c.checkNotAwaited(ctx, c.Repo, peer.Name)
	}
	if err == nil {
		err = c.Accounts.Peers.Share(ctx, c.Repo.Name, peer.Name, role)
	}
	if err != nil {
		return err
	}
	if c.Recheck(ctx); role == accounts.Writer {
		err = peering.NameWriter(ctx, c.Repo.parts(), peer.Key, c.Actor())
	}
	return cmp.Or(err, c.reviewRecovery(ctx, c.Repo), c.wakeFollowers(ctx, c.Repo.Name))
}

// checkRoomFor refuses a peer whose name is already that of a branch here, or of a folder of them.
func (c *Core) checkRoomFor(ctx context.Context, r *Repo, peer peering.Peer) error {
	at := r.Git.Snapshot()
	keys, err := c.Accounts.Peers.PeerKeys(ctx, peer.Name)
	if err != nil {
		return err
	}
	// An adopted repository brings the Places of its old home's peers, whose names were never taken here.
	wroteHere := at.FormerHome() == peer.Name || slices.ContainsFunc(append(keys, ssh.FingerprintSHA256(peer.Key)), at.HasWriterKey)
	branches := []string{at.Trunk()}
	for name := range at.Under(refs.Heads) {
		branches = append(branches, strings.TrimPrefix(name, refs.Heads))
	}
	for _, branch := range branches {
		if first, _, _ := strings.Cut(branch, "/"); !strings.EqualFold(first, peer.Name) {
			continue
		}
		p, _ := r.Places.Find(branch)
		switch owner := refs.PeerOf(p.Owner); {
		case owner != peer.Name && strings.EqualFold(owner, peer.Name): // records hold the name as it was spelled
			return fault.New(fault.Conflict, "the Place %s belongs to a peer that was spelled %s, not %s", branch, owner, peer.Name).
				Hint("an admin runs `peer remove %s`, and adds it again with `peer add %s ssh://%s --key '%s'`, or under a new name if it is another forge",
					peer.Name, owner, peer.Address, refs.KeyLine(peer.Key))
		case owner != peer.Name || branch == peer.Name:
			return fault.New(fault.Conflict, "the name %s is already in use by the branch %s, and a peer's Places need it", peer.Name, branch).
				Hint("discard that Place, or add the peer under another name")
		case !wroteHere:
			return fault.New(fault.Conflict, "the Place %s belongs to another forge that went by the name %s", branch, peer.Name).
				Hint("add this peer under another name")
		}
	}
	return nil
}

// awaited lists the peers that a restored repository has yet to hear from.
func (c *Core) awaited(ctx context.Context, r *Repo) (peers []string, err error) {
	if len(c.Peers()) == 0 || r.Git.Replication.HandedOver(r.Git.Snapshot()) {
		return nil, nil
	}
	shares, err := c.Accounts.Peers.Shares(ctx, r.Name)
	for _, share := range shares {
		if share.Awaited {
			peers = append(peers, share.Peer)
		}
	}
	return peers, err
}

// checkNotAwaited keeps a restored repository from going on without a peer, and with no new epoch to tell it so.
func (c *Core) checkNotAwaited(ctx context.Context, r *Repo, peer string) error {
	if peers, err := c.awaited(ctx, r); !slices.ContainsFunc(peers, func(name string) bool { return strings.EqualFold(name, peer) }) {
		return err
	}
	return fault.New(fault.Conflict, "%s was restored, and waits for the newer entries that %s may hold", r.Name, peer).
		Hint("to go on without them, an admin first runs `repo epoch %s --yes`", r.Name)
}

// reviewRecovery keeps a restored repository read-only while a follower may hold entries that it has lost.
// A new entry would share its number with one of those, which is what a lying home looks like.
func (c *Core) reviewRecovery(ctx context.Context, r *Repo) error {
	r.recovery.Lock()
	defer r.recovery.Unlock()
	peers, err := c.awaited(ctx, r)
	if err == nil && r.Git.Replication.HandedOver(r.Git.Snapshot()) { // so it writes no entry that a follower could know for another
		err = c.Accounts.Peers.HeardFrom(ctx, r.Name, "")
	}
	switch {
	case err != nil:
		return err
	case len(peers) > 0:
		r.recovering = true
		r.Git.Replication.Freeze(fault.New(fault.Conflict, "%s is read-only: the forge was restored, and waits for the newer entries that its followers may hold (%s)",
			r.Name, strings.Join(peers, ", ")).Hint("they send them by themselves; to go on without them, an admin runs `repo epoch %s --yes`", r.Name))
	case r.recovering:
		r.recovering = false
		r.Git.Replication.Freeze(nil)
		if r.Git.Replication.HandedOver(r.Git.Snapshot()) { // by one of those entries
			return nil
		}
		_, err = r.Jailer.Admit(context.WithoutCancel(ctx), refs.Transaction{Kind: kindRecovered, Actor: refs.Actor{Name: r.Git.Forge().Name}})
		return cmp.Or(r.Runs.Resume(), err)
	}
	return nil
}

// CallFollowers has the followers of the call's repository sync now. A restored one waits a while for them.
func (c *Call) CallFollowers(ctx context.Context) error {
	if err := c.wakeFollowers(ctx, c.Repo.Name); err != nil {
		return err
	}
	for patience := time.After(maxRecoveryWait); ; {
		changed := c.Changed()
		if peers, err := c.awaited(ctx, c.Repo); len(peers) == 0 {
			return cmp.Or(err, c.reviewRecovery(ctx, c.Repo))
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

// NewEpoch has a restored repository go on from what it has.
func (c *Call) NewEpoch(ctx context.Context) error {
	if peers, err := c.awaited(ctx, c.Repo); len(peers) == 0 {
		return cmp.Or[error](err, fault.New(fault.Conflict, "%s waits for no follower, so it needs no new epoch", c.Repo.Name).Hint("only a restored home does"))
	}
	if err := c.Repo.Git.Replication.NewEpoch(ctx, c.Actor()); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	return cmp.Or(c.Accounts.Peers.HeardFrom(ctx, c.Repo.Name, ""), c.reviewRecovery(ctx, c.Repo))
}

// HandOver signs the call's repository over to a peer that follows it, which can then adopt it with nobody's trust.
func (c *Call) HandOver(ctx context.Context, name string) error {
	peer, err := c.Peer(name)
	if err != nil {
		return err
	}
	shares, err := c.Accounts.Peers.Shares(ctx, c.Repo.Name)
	if !slices.ContainsFunc(shares, func(s accounts.Share) bool { return s.Peer == peer.Name }) {
		return cmp.Or[error](err, c.Repo.Git.Snapshot().AtHome("hand it over"),
			fault.New(fault.Conflict, "%s is not shared with %s", c.Repo.Name, peer.Name).Hint("share it, and have that forge follow it first"))
	}
	return c.Repo.Git.Replication.HandOver(ctx, c.Actor(), peer.Key)
}
