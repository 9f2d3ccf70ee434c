package core

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/peering"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

const maxPeers = 100

type forgePeers struct {
	changingPeers sync.Mutex
	addingFollow  sync.Mutex
	peers         atomic.Pointer[[]accounts.Peer] // in memory, since each push and each SSH session asks
	visits        sync.Map                        // of *peerVisit
	intake        peering.Intake
	waking        sync.WaitGroup
	wakeContext   context.Context
	stopWaking    context.CancelFunc
}

// peerVisit is a request of a peer's that is under way.
type peerVisit struct {
	stillAllowed func(context.Context) error
	ctx          context.Context
	cancel       context.CancelCauseFunc
	repo         atomic.Pointer[Repo] // once it holds one
}

func (c *Core) loadPeers(ctx context.Context) error {
	peers, err := c.Accounts.Peers.Peers(ctx)
	if err == nil {
		c.peers.Store(&peers)
	}
	return err
}

// Peers lists the forges that this one knows, newest first.
func (c *Core) Peers() []accounts.Peer { return *c.peers.Load() }

func (c *Core) findPeer(fits func(accounts.Peer) bool) (peering.Peer, bool) {
	peers := c.Peers()
	at := slices.IndexFunc(peers, fits)
	if at < 0 {
		return peering.Peer{}, false
	}
	return peering.Peer{Name: peers[at].Name, Address: peers[at].Address, Key: peers[at].Key}, true
}

// Peer finds a peer by its name, in any letter case.
func (c *Core) Peer(name string) (peering.Peer, error) {
	if peer, ok := c.findPeer(func(p accounts.Peer) bool { return strings.EqualFold(p.Name, name) }); ok {
		return peer, nil
	}
	return peering.Peer{}, accounts.NoPeer(name)
}

// PeerByKey finds the peer whose key has a fingerprint.
func (c *Core) PeerByKey(fingerprint string) (peering.Peer, bool) {
	return c.findPeer(func(p accounts.Peer) bool { return ssh.FingerprintSHA256(p.Key) == fingerprint })
}

// AddPeer does not call the other forge, which may not know this one yet.
func (c *Call) AddPeer(ctx context.Context, peer accounts.Peer, replace bool) error {
	if refs.KeyLine(peer.Key) == refs.KeyLine(c.Config.Key.PublicKey()) {
		return fault.New(fault.Invalid, "that is this forge's own key").Hint("give the output of `forge key` on the other forge")
	}
	return c.changePeer(ctx, peer.Name, func() error {
		if _, absent := c.Peer(peer.Name); len(c.Peers()) >= maxPeers && absent != nil {
			return fault.New(fault.Limit, "the forge has %d peers, which is the limit", maxPeers).Hint("remove one with `peer remove`")
		}
		return c.Accounts.Peers.AddPeer(ctx, peer, replace)
	})
}

// RemovePeer ends at once all that is under way with a peer. What it brought stays.
func (c *Call) RemovePeer(ctx context.Context, name string) error {
	shares, err := c.Accounts.Peers.Shares(ctx, "")
	for _, share := range shares {
		if err == nil && share.Awaited && strings.EqualFold(share.Peer, name) {
			err = c.withRepo(ctx, share.Repo, func(r *Repo) error { return c.checkNotAwaited(ctx, r, name) })
		}
	}
	if err != nil {
		return err
	}
	return c.changePeer(ctx, name, func() error { return c.Accounts.Peers.RemovePeer(ctx, name) })
}

func (c *Call) changePeer(ctx context.Context, name string, change func() error) error {
	c.changingPeers.Lock()
	defer c.changingPeers.Unlock()
	if err := change(); err != nil {
		return err
	}
	err := c.loadPeers(context.WithoutCancel(ctx))
	c.Recheck(ctx)
	c.eachFollower(name, (*peering.Follower).Disconnect)
	return err
}

func (c *Core) eachFollower(home string, do func(*peering.Follower)) {
	c.mu.Lock()
	repos := slices.Collect(maps.Values(c.repos))
	c.mu.Unlock()
	for _, r := range repos {
		if f := r.Follower(); f != nil && strings.EqualFold(r.source.Load().Peer, home) {
			do(f)
		}
	}
}

func (c *Core) withRepo(ctx context.Context, name string, use func(*Repo) error) error {
	listed, err := c.Accounts.Repos.Repo(ctx, name)
	if err != nil {
		return err
	}
	r, err := c.acquire(ctx, listed)
	if err != nil {
		return err
	}
	defer c.release(r)
	return use(r)
}

func (c *Core) recheckPeers(ctx context.Context) {
	for visit := range c.visits.Range {
		if err := visit.(*peerVisit).stillAllowed(context.WithoutCancel(ctx)); err != nil {
			visit.(*peerVisit).cancel(err)
		}
	}
}

// ServePeer answers one request from the holder of a peer's key.
func (c *Core) ServePeer(ctx context.Context, fingerprint string, stdin io.Reader, out io.Writer) error {
	request, in, done, err := c.intake.Read(ctx, fingerprint, stdin)
	defer done()
	if peer, known := c.PeerByKey(fingerprint); err == nil && known && request.Verb == peering.VerbWake {
		c.eachFollower(peer.Name, (*peering.Follower).Wake)
		return peering.Conclude(out, nil)
	}
	if err == nil {
		err = c.serveGuest(ctx, fingerprint, request, in, out)
	}
	if err != nil {
		_ = peering.Conclude(out, err) // the peer may be gone
	}
	return err
}

func (c *Core) serveGuest(ctx context.Context, fingerprint string, request peering.Request, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	peer, share, err := c.shareFor(ctx, fingerprint, request.Repo)
	if err != nil {
		return err
	}
	visit := &peerVisit{ctx: ctx, cancel: cancel}
	visit.stillAllowed = func(ctx context.Context) error {
		name := request.Repo
		if r := visit.repo.Load(); r != nil {
			name = r.Listed().Name // another repository may take a former name
		}
		_, now, err := c.shareFor(ctx, fingerprint, name)
		if err == nil && now.Role != share.Role {
			err = fault.New(fault.Conflict, "the role of %s has changed", peer.Name).Hint("try again")
		}
		return err
	}
	// Listed first and checked again, so that no change to the accounts falls between the two.
	c.visits.Store(visit, nil)
	defer c.visits.Delete(visit)
	if err := visit.stillAllowed(ctx); err != nil {
		return err
	}
	err = c.withRepo(ctx, share.Repo, func(r *Repo) error {
		visit.repo.Store(r)
		turn, _ := r.peerTurns.LoadOrStore(fingerprint, new(sync.Mutex))
		guest := peering.Guest{Peer: peer, Repo: r.parts(), Writer: share.Role == accounts.Writer, Turn: turn.(*sync.Mutex), Changed: c.Changed}
		if share.Awaited {
			guest.CaughtUp = func(ctx context.Context) error {
				return cmp.Or(c.Accounts.Peers.HeardFrom(ctx, r.Name, peer.Name), c.reviewRecovery(ctx, r))
			}
		}
		return peering.Serve(ctx, guest, request, in, out)
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// shareFor does not tell a repository that is not shared from one that does not exist.
func (c *Core) shareFor(ctx context.Context, fingerprint, typed string) (peering.Peer, accounts.Share, error) {
	peer, known := c.PeerByKey(fingerprint)
	if !known {
		return peer, accounts.Share{}, fault.New(fault.Denied, "that forge is no longer a peer here")
	}
	name, err := accounts.RepoName(typed)
	if err != nil {
		return peer, accounts.Share{}, err
	}
	notShared := fault.New(fault.NotFound, "no repository is named %q, or it is not shared with %s", name, peer.Name).
		Hint("a maintainer there can run `repo share %s %s reader`", name, peer.Name)
	listed, err := c.Accounts.Repos.Repo(ctx, name) // a follower goes on asking for the name that it first followed
	if fault.KindOf(err) == fault.NotFound {
		return peer, accounts.Share{}, notShared
	} else if err != nil {
		return peer, accounts.Share{}, err
	}
	shares, err := c.Accounts.Peers.Shares(ctx, listed.Name)
	if err != nil {
		return peer, accounts.Share{}, err
	}
	if at := slices.IndexFunc(shares, func(s accounts.Share) bool { return strings.EqualFold(s.Peer, peer.Name) }); at >= 0 {
		return peer, shares[at], nil
	}
	return peer, accounts.Share{}, notShared
}

// federate keeps a caller off the branches of other forges and, on a follower, from all that only the home decides.
func (c *Core) federate(r *Repo, caller *identity.Principal) {
	at := r.Git.Snapshot()
	if len(c.Peers()) == 0 && !at.Follows() {
		return
	}
	caller.MayName = func(branch string) error {
		first, _, _ := strings.Cut(branch, "/")
		if _, err := c.Peer(first); branch == at.Trunk() || (err != nil && !strings.EqualFold(first, at.Home().Alias)) {
			return nil
		}
		return fault.New(fault.Denied, "the branch names %[1]s and %[1]s/* are reserved for the forge %[1]s", first).Hint("choose another name")
	}
	if mayRevise := caller.MayRevise; at.Follows() {
		caller.Maintainer = false
		caller.MayRevise = func(ctx context.Context, place, owner string) (bool, error) {
			if refs.PeerOf(owner) != "" {
				return false, nil
			}
			return mayRevise(ctx, place, owner)
		}
	}
}
