package memory

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
)

const (
	quietFor   = 2 * time.Second // before indexing starts by itself
	quietCheck = 100 * time.Millisecond
	maxDelay   = 5 * time.Minute // after which it starts on a busy forge too
	turnLength = time.Second
)

// caughtUp has the ledger's tip as of the last finished step, by the index's folder. It outlasts the closing of an idle repository.
var caughtUp = memo.New[string](4<<20, func(object.ID) int { return 0 })

// backgroundLock is held for a turn. When the forge falls quiet, all its repositories would otherwise open their indexes at once.
var backgroundLock = newLock()

// turn is one repository's hold on the backgroundLock.
type turn struct{ since time.Time }

// take gives up once ctx has ended, and then so does all indexing.
func (t *turn) take(ctx context.Context) {
	select {
	case backgroundLock <- struct{}{}:
		t.since = time.Now()
	case <-ctx.Done():
	}
}

func (t *turn) end() {
	if !t.since.IsZero() {
		t.since = time.Time{}
		<-backgroundLock
	}
}

// background keeps the index up to date while the forge is quiet, so that it slows no push.
type background struct {
	store       *Store
	stop        func()
	wake, hurry tail.Signal
	failed      atomic.Bool // the last attempt
	stepped     bool        // since the repository opened
}

func startBackground(ctx context.Context, store *Store) *background {
	b := &background{store: store, wake: tail.NewSignal(), hurry: tail.NewSignal()}
	b.stop = tail.Start(ctx, tail.Config{Repo: store.config.Repo, Step: b.step, Failed: b.report, Wake: b.wake})
	return b
}

// indexNow makes indexing start without waiting for the forge to be quiet.
func (b *background) indexNow() {
	b.hurry.Send()
	b.wake.Send()
}

// step leaves the index closed if its repository has merely opened again.
func (b *background) step(ctx context.Context, at *refs.Snapshot) (time.Time, error) {
	dir, first := b.store.config.Repo.PrivateDir(indexFolder), !b.stepped
	b.stepped = true
	if tip, known := caughtUp.Peek(dir); first && known && tip == at.Tip() {
		return time.Time{}, nil
	}
	if err := b.catchUp(ctx); err != nil {
		return time.Time{}, err
	}
	caughtUp.Put(dir, at.Tip())
	return time.Time{}, nil
}

func (b *background) catchUp(ctx context.Context) error {
	m, deadline := b.store, time.Now().Add(maxDelay)
	b.awaitQuiet(ctx, &deadline)
	b.failed.Store(false)
	// After an import this reads every commit, which must not happen while a search waits for the index. A step reports any error.
	if tip := m.config.Repo.Snapshot().TrunkTip(); !tip.IsZero() {
		_, _ = m.config.Repo.History().Parents(tip)
	}
	var own turn
	own.take(ctx)
	defer own.end()
	pause := func() {
		if busy := m.config.Busy(); busy || time.Since(own.since) > turnLength {
			if own.end(); busy {
				b.awaitQuiet(ctx, &deadline)
			}
			own.take(ctx)
		}
	}
	defer func() {
		if m.indexer.indexed.Load() >= worthReleasing {
			m.indexer.release()
		}
	}()
	pending := false
	check := func(x *index.Index) error {
		pending = m.hasPending(x)
		return nil
	}
	if err := m.indexer.catchUp(ctx, graph.Code, pause, check); err != nil || !pending {
		return err
	}
	own.end() // since a write may wait for others
	if err := m.writePending(ctx); err != nil {
		return err
	}
	return m.indexer.catchUp(ctx, graph.Code, pause, check)
}

// report asks for no timer, since an attempt may build the whole index: the next entry or question tries again.
func (b *background) report(err error, _ int) time.Duration {
	b.store.config.Log.Warn("indexing failed", "error", err)
	b.failed.Store(true)
	return 0
}

// awaitQuiet ends at the deadline, which it brings forward if someone asks for the index.
func (b *background) awaitQuiet(ctx context.Context, deadline *time.Time) {
	config, ticker := b.store.config, time.NewTicker(quietCheck)
	defer ticker.Stop()
	for since, at := time.Now(), config.Repo.Snapshot(); time.Since(since) < quietFor && time.Now().Before(*deadline); {
		select {
		case <-ctx.Done():
			return
		case <-b.hurry:
			*deadline = time.Time{}
		case <-ticker.C:
			if now := config.Repo.Snapshot(); now != at || config.Busy() {
				since, at = time.Now(), now
			}
		}
	}
}
