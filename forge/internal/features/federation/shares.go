package federation

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// repoShare gives a peer a role on a repository, or with an empty one takes it away at once.
func (svc *Service) repoShare(ctx context.Context, c *host.Call, in api.RepoShare) ([]api.Share, error) {
	r, role := c.Repo, accounts.Role(in.Role)
	if err := r.Git.Snapshot().AtHome("share it"); err != nil {
		return nil, err
	}
	peer, err := svc.peers.named(in.Peer)
	if err != nil {
		return nil, err
	}
	if role == "" {
		err = svc.recovery.checkNotAwaited(ctx, r, peer.Name)
	} else {
		err = checkRoomFor(ctx, svc.Store, r, peer)
	}
	if err != nil {
		return nil, err
	}
	if err := svc.Store.Share(ctx, r.Name, peer.Name, role); err != nil {
		return nil, err
	}
	c.Recheck(ctx)
	if role == accounts.Writer {
		err = peering.NameWriter(ctx, svc.parts(r), peer.Key, c.Actor())
	}
	// The share is stored, so these two follow even if naming the writer failed.
	if err := errors.Join(err, svc.recovery.review(ctx, r), svc.wakeFollowers(ctx, r.Name)); err != nil {
		return nil, err
	}
	return svc.shares(ctx, r)
}

func (svc *Service) shares(ctx context.Context, repo *host.Repo) ([]api.Share, error) {
	shares, err := svc.Store.Shares(ctx, repo.Name)
	return ops.Each(shares, func(s accounts.Share) api.Share { return api.Share{Peer: s.Peer, Role: string(s.Role)} }), err
}

// checkRoomFor refuses a peer whose name is already that of a branch here, or of a folder of them.
func checkRoomFor(ctx context.Context, store accounts.PeerStore, r *host.Repo, peer peering.Peer) error {
	at := r.Git.Snapshot()
	keys, err := store.PeerKeys(ctx, peer.Name)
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

// wakeFollowers asks the followers of a repository, or given no name those of any, to sync now.
// They would by themselves, but may be backing off.
func (svc *Service) wakeFollowers(ctx context.Context, repo string) error {
	shares, err := svc.Store.Shares(ctx, repo)
	for _, known := range svc.peers.all() {
		if slices.ContainsFunc(shares, func(s accounts.Share) bool { return strings.EqualFold(s.Peer, known.Name) }) {
			svc.Host.Go(func(ctx context.Context) {
				_ = peering.Wake(ctx, svc.Key, peering.Peer{Name: known.Name, Address: known.Address, Key: known.Key}) // it polls as well
			})
		}
	}
	return err
}

// handOver signs the call's repository over to a peer that follows it, which can then adopt it with nobody's trust.
func (svc *Service) handOver(ctx context.Context, c *host.Call, in api.RepoHandover) error {
	if err := confirm(c, in.Confirmed, "handing over"); err != nil {
		return err
	}
	peer, err := svc.peers.named(in.Peer)
	if err != nil {
		return err
	}
	shares, err := svc.Store.Shares(ctx, c.Repo.Name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(shares, func(s accounts.Share) bool { return s.Peer == peer.Name }) {
		return c.Repo.Git.Replication.HandOver(ctx, c.Actor(), peer.Key)
	}
	if err := c.Repo.Git.Snapshot().AtHome("hand it over"); err != nil {
		return err
	}
	return fault.New(fault.Conflict, "%s is not shared with %s", c.Repo.Name, peer.Name).Hint("share it, and have that forge follow it first")
}
