package federation

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
)

// ServePeer answers one request from the holder of a peer's key.
func (svc *Service) ServePeer(ctx context.Context, fingerprint string, stdin io.Reader, out io.Writer) error {
	request, in, done, err := svc.intake.Read(ctx, fingerprint, stdin)
	defer done()
	if peer, known := svc.PeerByKey(fingerprint); err == nil && known && request.Verb == peering.VerbWake {
		svc.eachFollower(peer.Name, (*peering.Follower).Wake)
		return peering.Conclude(out, nil)
	}
	if err == nil {
		err = svc.serveGuest(ctx, fingerprint, request, in, out)
	}
	if err != nil {
		_ = peering.Conclude(out, err) // the peer may be gone
	}
	return err
}

// serveGuest makes a peer's request a call, which ends like any other when the peer loses its role.
func (svc *Service) serveGuest(ctx context.Context, fingerprint string, request peering.Request, in io.Reader, out io.Writer) error {
	peer, share, err := svc.shareFor(ctx, fingerprint, request.Repo)
	if err != nil {
		return err
	}
	var opened atomic.Pointer[host.Repo]
	ctx, call, err := svc.Host.Begin(ctx, func(ctx context.Context) (host.Identity, error) {
		name := request.Repo
		if r := opened.Load(); r != nil {
			name = r.Listed().Name // another repository may take a former name
		}
		_, now, err := svc.shareFor(ctx, fingerprint, name)
		if err == nil && now.Role != share.Role {
			err = fault.New(fault.Conflict, "the role of %s has changed", peer.Name).Hint("try again")
		}
		return host.Identity{Peer: true}, err
	})
	if err != nil {
		return err
	}
	defer call.End()
	listed, err := svc.Repos.Repo(ctx, share.Repo)
	if err != nil {
		return err
	}
	r, err := call.Open(listed)
	if err != nil {
		return err
	}
	opened.Store(r)
	lock, _ := svc.state.Of(r).offerLocks.LoadOrStore(fingerprint, new(sync.Mutex))
	guest := peering.Guest{Peer: peer, Repo: svc.parts(r), Writer: share.Role == accounts.Writer, Turn: lock.(*sync.Mutex), Changed: svc.Host.Changed}
	if share.Awaited {
		guest.CaughtUp = func(ctx context.Context) error { return svc.recovery.heardFrom(ctx, r, peer.Name) }
	}
	err = peering.Serve(ctx, guest, request, in, out)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// shareFor does not tell a repository that is not shared from one that does not exist.
func (svc *Service) shareFor(ctx context.Context, fingerprint, typed string) (peering.Peer, accounts.Share, error) {
	peer, known := svc.PeerByKey(fingerprint)
	if !known {
		return peer, accounts.Share{}, fault.New(fault.Denied, "that forge is no longer a peer here")
	}
	name, err := accounts.RepoName(typed)
	if err != nil {
		return peer, accounts.Share{}, err
	}
	notShared := fault.New(fault.NotFound, "no repository is named %q, or it is not shared with %s", name, peer.Name).
		Hint("a maintainer there can run `repo share %s %s reader`", name, peer.Name)
	listed, err := svc.Repos.Repo(ctx, name) // a follower goes on asking for the name that it first followed
	if fault.KindOf(err) == fault.NotFound {
		return peer, accounts.Share{}, notShared
	} else if err != nil {
		return peer, accounts.Share{}, err
	}
	shares, err := svc.Store.Shares(ctx, listed.Name)
	if err != nil {
		return peer, accounts.Share{}, err
	}
	if at := slices.IndexFunc(shares, func(s accounts.Share) bool { return strings.EqualFold(s.Peer, peer.Name) }); at >= 0 {
		return peer, shares[at], nil
	}
	return peer, accounts.Share{}, notShared
}
