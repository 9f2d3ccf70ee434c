// Package memory keeps what actors have learned about a repository, and knows how far to believe it.
//
// An episode is a signed commit in one hidden chain. Its trust follows the review of the Place that
// it was written in, and it turns stale when the text that it cites is gone. Neither is stored in
// git: both are worked out from what is, so the index can be deleted at any time.
//
// The index follows the ledger. Whoever asks a question first brings it up to date, so answers are
// complete, and otherwise it waits until the forge is quiet, so that it slows no push.
package memory

import (
	"context"
	"log/slog"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// Config is what a repository's memory works with.
type Config struct {
	Repo   *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Store
	Forge  refs.Signer // signs the episodes that nobody asked for
	Log    *slog.Logger
	// Busy reports whether the forge is serving anyone at this moment.
	Busy func() bool
}

// Store is the memory of one repository. It is safe for concurrent use.
type Store struct {
	config     Config
	cancel     context.CancelFunc
	writeLock  lock // of the chain; taken before the index's
	indexer    *indexer
	background *background
}

// Open reads nothing until the forge is quiet, or someone asks.
func Open(config Config) *Store {
	life, cancel := context.WithCancel(context.Background())
	m := &Store{config: config, cancel: cancel, writeLock: newLock(), indexer: newIndexer(life, config.Repo, config.Log)}
	m.background = startBackground(life, m)
	return m
}

// Close must come after the last call has ended.
func (m *Store) Close() {
	m.cancel()
	m.background.stop()
	m.indexer.close()
}

// lock is a mutex that is fair, and that a caller can give up waiting for.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) during(ctx context.Context, do func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case l <- struct{}{}:
		defer func() { <-l }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
