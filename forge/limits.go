package forge

import (
	"cmp"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
)

// Limits are those that an operator may change; docs/reference/limits.md also lists the fixed ones. A zero field takes its default.
type Limits struct {
	// PushSize bounds any pack that the forge takes in, as it is sent, and LFSSize one Git LFS object.
	PushSize, LFSSize int64
	// KeepHeldPushes is how long a held push waits for a maintainer.
	KeepHeldPushes time.Duration
	// Connections bounds those over HTTP, and as many over SSH.
	Connections int
	// Calls is how many one actor may have under way. ActiveCalls of those are at work, and as many pushes and fetches.
	Calls, ActiveCalls int
	// ClientTimeout is how long a client may stand still. A whole request has no limit, since a clone may take hours.
	ClientTimeout time.Duration
}

// DefaultLimits suit a thousand agents on one machine, even if they share an address or a key.
func DefaultLimits() Limits {
	return Limits{
		PushSize: refs.DefaultMaxPack, LFSSize: lfs.DefaultMaxSize, KeepHeldPushes: jailer.DefaultHeldFor,
		Connections: 16384, Calls: 2048, ActiveCalls: 32,
		ClientTimeout: 5 * time.Minute, // git falls silent while it compresses a large push
	}
}

func (l Limits) orDefaults() Limits {
	d := DefaultLimits()
	return Limits{
		PushSize: cmp.Or(l.PushSize, d.PushSize), LFSSize: cmp.Or(l.LFSSize, d.LFSSize), KeepHeldPushes: cmp.Or(l.KeepHeldPushes, d.KeepHeldPushes),
		Connections: cmp.Or(l.Connections, d.Connections), Calls: cmp.Or(l.Calls, d.Calls), ActiveCalls: cmp.Or(l.ActiveCalls, d.ActiveCalls),
		ClientTimeout: cmp.Or(l.ClientTimeout, d.ClientTimeout),
	}
}
