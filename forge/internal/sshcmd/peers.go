package sshcmd

import (
	"context"
	"io"
	"log/slog"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
)

// Peers are the forges that this one federates with.
type Peers interface {
	PeerByKey(fingerprint string) (peering.Peer, bool)
	ServePeer(ctx context.Context, fingerprint string, in io.Reader, out io.Writer) error
}

// servePeer is all that a peer's key reaches. Shutdown does not wait for it: a follower asks again.
func (h Handler) servePeer(ctx context.Context, peer peering.Peer, s sshd.Session) (exit int) {
	if s.Command != peering.Command {
		return command.Report(s.Err, fault.New(fault.Denied, "permission denied: this key is the peer %s's, and no actor's", peer.Name).
			Hint("connect with a key of your own"))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.Stopping, cancel)()
	if err := h.Peers.ServePeer(ctx, s.Fingerprint, s.In, s.Out); err != nil && ctx.Err() == nil {
		level := slog.LevelInfo
		if fault.KindOf(err) == fault.Internal {
			level = slog.LevelError
		}
		h.Log.Log(ctx, level, "a peer's request failed", "peer", peer.Name, "error", dispatch.ForLog(err))
	}
	return 0
}
