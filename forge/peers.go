package forge

import (
	"context"
	"log/slog"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/peering"
	"github.com/bailey-forge/bailey/forge/internal/sshd"
	"github.com/bailey-forge/bailey/internal/fault"
)

// servePeer is all that a peer's key reaches. Shutdown does not wait for it: a follower asks again.
func (f *Forge) servePeer(ctx context.Context, peer peering.Peer, s sshd.Session) (exit int) {
	if s.Command != peering.Command {
		return command.Report(s.Err, fault.New(fault.Denied, "permission denied: this key is the peer %s's, and no actor's", peer.Name).
			Hint("connect with a key of your own"))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.draining, cancel)()
	if err := f.core.ServePeer(ctx, s.Fingerprint, s.In, s.Out); err != nil && ctx.Err() == nil {
		level := slog.LevelInfo
		if fault.KindOf(err) == fault.Internal {
			level = slog.LevelError
		}
		f.config.Log.Log(ctx, level, "a peer's request failed", "peer", peer.Name, "error", causeOf(err))
	}
	return 0
}
