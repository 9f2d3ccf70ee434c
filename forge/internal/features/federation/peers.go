package federation

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

const (
	maxPeers        = 100
	defaultPeerPort = "2222"
)

func (svc *Service) peerOps() []ops.Op {
	printPeers := view.Table("NAME URL FINGERPRINT ADDED", func(p api.Peer) []string { return []string{p.Name, p.URL, p.Fingerprint, view.Time(p.Added)} })
	return []ops.Op{
		ops.Handle(api.PeerAddOp, svc.peerAdd, func(w *command.Printer, p api.Peer) {
			w.Line("Added the peer %s, with the key %s.", p.Name, p.Fingerprint)
		}),
		ops.Handle(api.PeerListOp, func(context.Context, *host.Call, api.None) ([]api.Peer, error) {
			return ops.Each(svc.peers.all(), peerOf), nil
		}, printPeers),
		ops.Handle(api.PeerRemoveOp, svc.peerRemove, printPeers),
		ops.Handle(api.RepoShareOp, svc.repoShare, view.PrintShares),
		ops.Handle(api.RepoUnshareOp, func(ctx context.Context, c *host.Call, in api.RepoUnshare) ([]api.Share, error) {
			return svc.repoShare(ctx, c, api.RepoShare{RepoUnshare: in})
		}, view.PrintShares),
	}
}

// peerList keeps the peers in memory, since each push and each SSH session asks for them.
type peerList struct {
	loaded atomic.Pointer[[]accounts.Peer]
}

func (l *peerList) load(ctx context.Context, store accounts.PeerStore) error {
	peers, err := store.Peers(ctx)
	if err == nil {
		l.loaded.Store(&peers)
	}
	return err
}

// all lists the peers, newest first.
func (l *peerList) all() []accounts.Peer { return *l.loaded.Load() }

func (l *peerList) find(fits func(accounts.Peer) bool) (peering.Peer, bool) {
	peers := l.all()
	at := slices.IndexFunc(peers, fits)
	if at < 0 {
		return peering.Peer{}, false
	}
	return peering.Peer{Name: peers[at].Name, Address: peers[at].Address, Key: peers[at].Key}, true
}

// named finds a peer by its name, in any letter case.
func (l *peerList) named(name string) (peering.Peer, error) {
	if peer, ok := l.find(func(p accounts.Peer) bool { return strings.EqualFold(p.Name, name) }); ok {
		return peer, nil
	}
	return peering.Peer{}, accounts.NoPeer(name)
}

// PeerByKey finds the peer whose key has a fingerprint.
func (svc *Service) PeerByKey(fingerprint string) (peering.Peer, bool) {
	return svc.peers.find(func(p accounts.Peer) bool { return ssh.FingerprintSHA256(p.Key) == fingerprint })
}

// peerAdd does not call the other forge, which may not know this one yet.
func (svc *Service) peerAdd(ctx context.Context, c *host.Call, in api.PeerAdd) (api.Peer, error) {
	address, err := peerAddress(in.URL)
	if err != nil {
		return api.Peer{}, err
	}
	key, err := accounts.ParseKey([]byte(in.Key))
	if err != nil {
		return api.Peer{}, err
	}
	if refs.KeyLine(key.Public) == refs.KeyLine(svc.Key.PublicKey()) {
		return api.Peer{}, fault.New(fault.Invalid, "that is this forge's own key").Hint("give the output of `forge key` on the other forge")
	}
	err = svc.changePeer(ctx, c, in.Name, func() error {
		if _, absent := svc.peers.named(in.Name); len(svc.peers.all()) >= maxPeers && absent != nil {
			if keys, err := svc.Store.PeerKeys(ctx, in.Name); err != nil {
				return err
			} else if in.Replace && len(keys) == 0 { // making room would not help
				return absent
			}
			return fault.New(fault.Limit, "the forge has %d peers, which is the limit", maxPeers).Hint("remove one with `peer remove`")
		}
		return svc.Store.AddPeer(ctx, accounts.Peer{Name: in.Name, Address: address, Key: key.Public}, in.Replace)
	})
	if err != nil {
		return api.Peer{}, err
	}
	for _, peer := range svc.peers.all() {
		if strings.EqualFold(peer.Name, in.Name) {
			return peerOf(peer), nil
		}
	}
	return api.Peer{}, accounts.NoPeer(in.Name) // another call has removed it already
}

func peerAddress(typed string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(typed))
	if err == nil && u.Scheme == "ssh" && u.Hostname() != "" && u.Hostname()[0] != '-' && strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment == "" {
		port := cmp.Or(u.Port(), defaultPeerPort)
		if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
			return net.JoinHostPort(u.Hostname(), port), nil
		}
	}
	return "", fault.New(fault.Invalid, "that is not the SSH address of a forge").Hint("write it like ssh://forge.example.com:2222, with no repository")
}

// peerRemove ends at once all that is under way with a peer. What it brought stays.
func (svc *Service) peerRemove(ctx context.Context, c *host.Call, in api.OfPeer) ([]api.Peer, error) {
	shares, err := svc.Store.Shares(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		if !share.Awaited || !strings.EqualFold(share.Peer, in.Name) {
			continue
		}
		if err := svc.Host.Use(ctx, share.Repo, func(r *host.Repo) error { return svc.recovery.checkNotAwaited(ctx, r, in.Name) }); err != nil {
			return nil, err
		}
	}
	err = svc.changePeer(ctx, c, in.Name, func() error { return svc.Store.RemovePeer(ctx, in.Name) })
	return ops.Each(svc.peers.all(), peerOf), err
}

func (svc *Service) changePeer(ctx context.Context, c *host.Call, name string, change func() error) error {
	svc.changingPeers.Lock()
	defer svc.changingPeers.Unlock()
	if err := change(); err != nil {
		return err
	}
	err := svc.peers.load(context.WithoutCancel(ctx), svc.Store)
	c.Recheck(ctx)
	svc.eachFollower(name, (*peering.Follower).Disconnect)
	return err
}

func peerOf(p accounts.Peer) api.Peer {
	return api.Peer{Name: p.Name, URL: "ssh://" + p.Address, Key: refs.KeyLine(p.Key), Fingerprint: ssh.FingerprintSHA256(p.Key), Added: p.Added}
}
