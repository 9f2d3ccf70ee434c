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
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

// Config is what a repository's memory works with.
type Config struct {
	Repo   *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Book
	Log    *slog.Logger
	// Busy reports whether the forge is serving anyone at this moment.
	Busy func() bool
}

// Store is the memory of one repository. It is safe for concurrent use.
type Store struct {
	config Config
	life   context.Context // indexing outlasts the call that began it
	end    context.CancelFunc
	stop   func() // ends background indexing

	writing turn // of the chain; taken before reading
	reading turn // of the index
	index   *index.Index

	wake, hurry tail.Signal
	idle        *time.Timer  // closes the index
	indexed     atomic.Int64 // things, since memory was last given back
	failed      atomic.Bool  // the last pass in the background
}

// Open reads nothing until the forge is quiet, or someone asks.
func Open(config Config) *Store {
	m := &Store{config: config, writing: make(turn, 1), reading: make(turn, 1),
		wake: tail.NewSignal(), hurry: tail.NewSignal()}
	m.life, m.end = context.WithCancel(context.Background())
	m.idle = time.AfterFunc(idleFor, m.closeIdle)
	m.stop = tail.Start(m.life, tail.Config{Repo: config.Repo, Step: m.indexWhenQuiet, Failed: m.indexingFailed, Wake: m.wake})
	return m
}

// Close must come after the last call has ended.
func (m *Store) Close() {
	m.end()
	m.stop()
	m.idle.Stop()
	m.reading <- struct{}{} // another repository may be closing the index, to make room
	defer func() { <-m.reading }()
	m.closeIndex()
}

// turn is a lock that is fair, and that a caller can give up waiting for.
type turn chan struct{}

func (t turn) during(ctx context.Context, do func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
