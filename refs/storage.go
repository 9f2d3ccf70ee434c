// Package refs stores git repositories so that every change is whole, signed and on the disk.
//
// New objects wait in a [Quarantine]. A [Transaction] moves refs, all or none, and lets in only
// the objects that the new values reach. Each transaction is one signed [Entry] in the
// repository's ledger, and the ledger's ref is the commit point: readers are served from a
// [Snapshot] in memory, and the other refs on disk merely follow. [Verify] checks a clone against
// its ledger, with no forge at hand.
package refs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"golang.org/x/crypto/ssh"
)

const objectCacheSize = 4 << 20

// Storage is what all repositories of one forge share.
type Storage struct {
	git   *gitexec.Git
	cache *odb.Cache
	key   ssh.Signer
	log   *slog.Logger

	maxPack int64

	unconfirmed atomic.Bool
}

// Config is what a [Storage] needs.
type Config struct {
	Key     ssh.Signer   // the forge's key, which signs ledgers
	Log     *slog.Logger // nil to log nothing
	MaxPack int64        // zero for [DefaultMaxPack]
}

// NewStorage fails if git is missing or too old.
func NewStorage(ctx context.Context, config Config) (*Storage, error) {
	git, err := gitexec.Find(ctx)
	if err != nil {
		return nil, err
	}
	return &Storage{
		git: git, cache: odb.NewCache(objectCacheSize), key: config.Key,
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), maxPack: cmp.Or(config.MaxPack, DefaultMaxPack),
	}, nil
}

// Format version 0 means SHA-1 and refs in files, whatever the installed git prefers.
// The rest is for an operator who runs git here by hand.
const gitConfig = `[core]
	repositoryformatversion = 0
	bare = true
	fsync = objects,derived-metadata,reference
[gc]
	auto = 0
`

// Create makes a bare repository in dir, which must not exist, and starts its ledger.
// An empty trunk leaves the choice to the first import.
func (s *Storage) Create(dir, name, trunk string, by Actor) (*Repo, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	r, err := s.begin(dir, emptySnapshot())
	if err == nil {
		_, err = r.Commit(context.Background(), Transaction{Kind: kindCreate, Actor: by, Trunk: trunk, name: name, nonce: rand.Text()})
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), os.RemoveAll(dir))
	}
	return r, nil
}

// begin makes a repository that has no entry yet.
func (s *Storage) begin(dir string, empty *Snapshot) (*Repo, error) {
	r, err := s.attach(dir)
	if err != nil {
		return nil, err
	}
	r.files = reffiles.New(r.dir, r.scratch, empty.commitPoint())
	batch := durable.NewBatch(r.scratch)
	batch.Write(filepath.Join(dir, "config"), []byte(gitConfig))
	batch.Confirm(dir)
	if err := batch.Commit(); err != nil {
		return nil, err
	}
	r.current.Store(empty)
	return r, nil
}

// Open loads a repository, and finishes whatever a crash cut short. Only one Repo may use dir at a time.
func (s *Storage) Open(dir string) (*Repo, error) {
	if _, err := os.Stat(filepath.Join(dir, "config")); err != nil {
		return nil, err
	}
	r, err := s.attach(dir)
	if err != nil {
		return nil, err
	}
	if err := r.recover(); err != nil {
		r.Close()
		return nil, err
	}
	if err := r.Maintenance.repair(r.open); err != nil {
		s.log.Error("a repository could not be checked after a crash", "dir", r.dir, "error", err)
		r.stopped.Store(errUnrepaired)
	}
	return r, nil
}

// Sweep removes the quarantines and unfinished files that a crash left in a repository that is not open.
func Sweep(dir string) error {
	scratch := filepath.Join(dir, scratchDir)
	left, _ := os.ReadDir(scratch)
	if len(left) == 0 {
		return nil
	}
	// A transaction that was cut short may have put objects in place, and the next may build on them.
	if err := syncFolders(filepath.Join(dir, "objects")); err != nil {
		return err
	}
	for _, entry := range left {
		if entry.Name() == enteringFile {
			continue // until the repository is opened, and repaired
		}
		// A child of the crashed server may still be writing here.
		if err := os.RemoveAll(filepath.Join(scratch, entry.Name())); err != nil && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
	}
	return nil
}

// explain replaces an error that comes from a full disk, so that the user does not look for a fault in what they sent.
func (s *Storage) explain(err error) error {
	if !errors.Is(disk.Explain(err), disk.ErrFull) {
		return err
	}
	s.log.Error("the disk is full", "error", err)
	return disk.ErrFull
}

// Unconfirmed reports whether the disk has failed to confirm a transaction. Its repository is then read-only until a restart.
func (s *Storage) Unconfirmed() bool { return s.unconfirmed.Load() }
