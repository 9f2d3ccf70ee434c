package ops

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

const defaultPeerPort = "2222"

var printShares = table("PEER ROLE", func(s api.Share) []string { return []string{s.Peer, s.Role} })

func peerOps() []op {
	printPeers := table("NAME URL FINGERPRINT ADDED", func(p api.Peer) []string { return []string{p.Name, p.URL, p.Fingerprint, when(p.Added)} })
	return []op{
		Handle(api.PeerAddOp, Call.peerAdd, func(w *command.Printer, p api.Peer) {
			w.Line("Added the peer %s, with the key %s.", p.Name, p.Fingerprint)
		}),
		Handle(api.PeerListOp, func(c Call, _ context.Context, _ api.None) ([]api.Peer, error) { return each(c.Peers(), peerOf), nil }, printPeers),
		Handle(api.PeerRemoveOp, Call.peerRemove, printPeers),
		Handle(api.RepoShareOp, Call.repoShare, printShares),
		Handle(api.RepoUnshareOp, func(c Call, ctx context.Context, in api.RepoUnshare) ([]api.Share, error) {
			return c.repoShare(ctx, api.RepoShare{RepoUnshare: in})
		}, printShares),
	}
}

func (c Call) peerAdd(ctx context.Context, in api.PeerAdd) (api.Peer, error) {
	address, err := peerAddress(in.URL)
	key, keyErr := accounts.ParseKey([]byte(in.Key))
	if err = cmp.Or(err, keyErr); err == nil {
		err = c.AddPeer(ctx, accounts.Peer{Name: in.Name, Address: address, Key: key.Public}, in.Replace)
	}
	for _, peer := range c.Peers() {
		if err == nil && strings.EqualFold(peer.Name, in.Name) {
			return peerOf(peer), nil
		}
	}
	return api.Peer{}, err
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

func (c Call) peerRemove(ctx context.Context, in api.OfPeer) ([]api.Peer, error) {
	err := c.RemovePeer(ctx, in.Name)
	return each(c.Peers(), peerOf), err
}

func peerOf(p accounts.Peer) api.Peer {
	return api.Peer{Name: p.Name, URL: "ssh://" + p.Address, Key: refs.KeyLine(p.Key), Fingerprint: ssh.FingerprintSHA256(p.Key), Added: p.Added}
}

func (c Call) repoShare(ctx context.Context, in api.RepoShare) ([]api.Share, error) {
	if err := c.Share(ctx, in.Peer, accounts.Role(in.Role)); err != nil {
		return nil, err
	}
	return c.shares(ctx)
}

func (c Call) shares(ctx context.Context) ([]api.Share, error) {
	shares, err := c.Accounts.Peers.Shares(ctx, c.Repo.Name)
	return each(shares, func(s accounts.Share) api.Share { return api.Share{Peer: s.Peer, Role: string(s.Role)} }), err
}
