// Package federation shares repositories with other forges, and follows theirs.
// It holds the operations and the decisions. Package peering speaks the protocol between two forges.
package federation

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/federation/peering"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Config is all that the feature can reach.
type Config struct {
	Dir    string // the data directory
	Key    ssh.Signer
	Host   *host.Host
	Store  accounts.PeerStore
	Repos  accounts.RepoStore
	Runs   func(*host.Repo) *runs.Manager
	Memory func(*host.Repo) *memory.Store
	// Erasing makes a change that may bring a purge, and then erases what that has left on disk.
	Erasing        func(ctx context.Context, r *host.Repo, change func() error) error
	RestartMirrors func(*host.Repo) error
	Log            *slog.Logger
}

// Service keeps the repositories that this forge follows in step, and answers those who follow its own.
type Service struct {
	Config
	state         host.State[repoState]
	peers         peerList
	changingPeers sync.Mutex
	addingFollow  sync.Mutex
	intake        peering.Intake
	recovery      recovery
}

// New has no effects. The host starts the service.
func New(config Config) *Service {
	svc := &Service{Config: config}
	svc.recovery.Config, svc.recovery.peers = config, &svc.peers
	return svc
}

type repoState struct {
	// On a follower.
	source   atomic.Pointer[accounts.Follow]
	follower atomic.Pointer[peering.Follower]

	// At home.
	offerLocks sync.Map // from a peer's fingerprint to the lock on its offers
}

// Feature is what the package adds to a forge, beside [Service.Recovery]. show is `repo show`, with which several operations answer.
func (svc *Service) Feature(show func(context.Context, *host.Call, api.RepoShow) (api.RepoDetail, error)) ops.Feature {
	return ops.Feature{Ops: slices.Concat(svc.peerOps(), svc.followOps(show)), Service: host.Service{
		Start: func(ctx context.Context) error { return svc.peers.load(ctx, svc.Store) },
		Run:   svc.run, Pending: svc.pending, Open: svc.startFollower, Lookup: svc.lookup, Restrict: svc.restrict,
	}}
}

func (svc *Service) run(ctx context.Context) {
	if err := svc.wakeFollowers(ctx, ""); err != nil && ctx.Err() == nil {
		svc.Log.Warn("cannot ask the followers to sync", "error", err)
	}
}

func (svc *Service) parts(r *host.Repo) peering.Repo {
	return peering.Repo{Git: r.Git, Jailer: r.Jailer, Places: r.Places, Runs: svc.Runs(r), Memory: svc.Memory(r), Forge: refs.ForgeSigner(svc.Key),
		Erasing: func(ctx context.Context, change func() error) error { return svc.Erasing(ctx, r, change) }}
}

// lookup answers for the actors of peers.
func (svc *Service) lookup(r *host.Repo, q identity.Query) (identity.Profile, bool) {
	// A follower cannot tell whether the home's actors may still sign in, and assumes that they may.
	assumedActive := q.Require == identity.Active && q.Actor.Run == "" && r.Follows()
	if refs.PeerOf(q.Actor.Name) != "" && (q.Require == identity.Known || assumedActive) {
		return peering.Profile(q.Actor), true
	}
	return identity.Profile{}, false
}

// restrict keeps a caller off the branches of other forges and, on a follower, from all that only the home decides.
func (svc *Service) restrict(r *host.Repo, caller *identity.Profile) {
	at := r.Git.Snapshot()
	if len(svc.peers.all()) == 0 && !at.Follows() {
		return
	}
	caller.MayName = func(branch string) error {
		first, _, _ := strings.Cut(branch, "/")
		if _, err := svc.peers.named(first); branch == at.Trunk() || (err != nil && !strings.EqualFold(first, at.Home().Alias)) {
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
