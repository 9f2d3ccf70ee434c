// Package host keeps a forge's repositories open while they are in use, and tracks the calls that use them.
//
// A transport proves who is calling, with a [Credential], and begins a [Call]. What the caller may do is asked
// here, of OpenFGA, and asked again for calls under way whenever the accounts change. All work that goes on with
// nobody calling is a [Service], which the host starts and stops.
package host

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
	"golang.org/x/crypto/ssh"
)

// Config is what a [Host] is made from.
type Config struct {
	Dir      string // the data directory, which the caller has locked
	Key      ssh.Signer
	Accounts *accounts.Store
	Access   *access.Checker
	Log      *slog.Logger
	MaxPack  int64
	Jailer   jailer.Config // of every repository
}

// Host is safe for concurrent use.
type Host struct {
	config   Config
	rights   Rights
	storage  *refs.Storage
	services []Service
	changes  broadcast
	opened   tail.Signal  // a repository
	busy     atomic.Int64 // calls under way, other than those of peers

	lifetime   context.Context
	interrupt  context.CancelFunc
	background sync.WaitGroup

	mu    sync.Mutex
	repos map[string]*Repo // by folder
	calls map[*Call]struct{}
}

// New clears away what a crash left. Repositories are opened on first use, which must come after [Host.Start].
func New(ctx context.Context, config Config) (*Host, error) {
	storage, err := refs.NewStorage(ctx, refs.Config{Key: config.Key, Log: config.Log, MaxPack: config.MaxPack})
	if err != nil {
		return nil, err
	}
	h := &Host{config: config, rights: Rights{config.Accounts, config.Access}, storage: storage, repos: map[string]*Repo{}, calls: map[*Call]struct{}{},
		opened: tail.NewSignal()}
	h.config.Jailer.Announce = h.Announce
	h.lifetime, h.interrupt = context.WithCancel(context.Background())
	if err := h.sweep(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

// Rights answers what actors may do when they are not calling.
func (h *Host) Rights() Rights { return h.rights }

// Busy reports whether anyone waits for an answer. Peers do not count, since they poll all the time.
func (h *Host) Busy() bool { return h.busy.Load() > 0 }

// CheckDisk fails while the forge cannot store work.
func (h *Host) CheckDisk() error {
	// Each of these may be a volume of its own.
	if disk.Full(h.RepoPath("")) || disk.Full(filepath.Join(h.config.Dir, RunsDir)) {
		return disk.ErrFull
	}
	if h.storage.Unconfirmed() {
		return disk.ErrFailing
	}
	return disk.Probe(h.config.Dir)
}

// QueueMarker names the file that says a repository has promotions or checks due.
func QueueMarker(dataDir, repoDir string) string { return filepath.Join(dataDir, QueuesDir, repoDir) }

// Names in the data directory that backups must know.
const (
	// RunsDir holds the workspaces of runs.
	RunsDir = "runs"
	// QueuesDir has a file for each repository with promotions or checks due.
	QueuesDir = "queues"
	// RestoredMark is the file that says the directory has been put back from a backup.
	RestoredMark = "restored"
)
