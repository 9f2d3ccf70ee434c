package memory

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/refs"
)

const (
	quietFor   = 2 * time.Second // before indexing starts by itself
	quietCheck = 100 * time.Millisecond
	maxDelay   = 5 * time.Minute  // after which it starts on a busy forge too
	idleFor    = 30 * time.Second // before an unused index is closed
	// worthReleasing is how many indexed things leave enough garbage to hand memory back at once.
	worthReleasing = 200
)

// Status says how far the index has followed the ledger.
type Status struct {
	Behind, Indexed int // ledger entries
	Stage           string
	Done, Total     int
	Error           string
}

// Status counts as asking: an index that is behind starts to catch up at once.
func (m *Store) Status(ctx context.Context) (s Status, err error) {
	read := func(x *index.Index) error {
		at := m.config.Repo.Snapshot()
		if x.Planned > at.Seq() {
			return x.Plan(m.config.Repo, at)
		}
		s = Status{Indexed: x.Indexed(graph.Code), Stage: "code", Done: x.Done, Total: x.Done + x.Backlog()}
		if m.owes(x) {
			s.Indexed = min(s.Indexed, at.Seq()-1)
		}
		if m.owes(x) || x.Indexed(graph.Records) < at.Seq() {
			s.Stage = "records"
		}
		s.Behind = at.Seq() - s.Indexed
		return nil
	}
	if err = m.with(ctx, read); errors.Is(err, errDropped) {
		err = m.with(ctx, read)
	}
	if s.Behind == 0 {
		return Status{Indexed: s.Indexed}, err
	}
	if m.failed.Load() {
		s.Error = "indexing failed; the forge's log says why"
	}
	m.indexNow()
	return s, err
}

// Rebuild drops the index, and waits for the new one as long as a query would.
func (m *Store) Rebuild(ctx context.Context) (Status, error) {
	err := m.reading.during(ctx, m.drop)
	if err == nil {
		err = m.look(ctx, graph.Code, func(*index.Index) error { return nil })
	}
	if err != nil && !errors.Is(err, errBehind) {
		return Status{}, err
	}
	return m.Status(ctx)
}

// indexWhenQuiet is one step of following the ledger in the background.
func (m *Store) indexWhenQuiet(context.Context, *refs.Snapshot) (time.Time, error) {
	deadline := time.Now().Add(maxDelay)
	m.awaitQuiet(&deadline)
	m.failed.Store(false)
	err := m.pass(&deadline)
	if m.indexed.Load() >= worthReleasing {
		m.release()
	}
	return time.Time{}, err
}

// indexingFailed sets no timer, since an attempt may build the whole index: the next entry or question tries again.
func (m *Store) indexingFailed(err error, _ int) time.Duration {
	m.config.Log.Warn("indexing failed", "error", err)
	m.failed.Store(true)
	return 0
}

// indexNow makes background indexing start without waiting for the forge to be quiet.
func (m *Store) indexNow() {
	m.hurry.Send()
	m.wake.Send()
}

func (m *Store) pass(deadline *time.Time) error {
	pause := func() {
		if m.config.Busy() {
			m.awaitQuiet(deadline)
		}
	}
	owes := false
	err := m.follow(m.life, graph.Code, pause, func(x *index.Index) error {
		owes = m.owes(x)
		return nil
	})
	if err != nil || !owes {
		return err
	}
	if err := m.settle(m.life); err != nil {
		return err
	}
	return m.follow(m.life, graph.Code, pause, func(*index.Index) error { return nil })
}

// awaitQuiet ends at the deadline, which it brings forward if someone asks for the index.
func (m *Store) awaitQuiet(deadline *time.Time) {
	ticker := time.NewTicker(quietCheck)
	defer ticker.Stop()
	for since, at := time.Now(), m.config.Repo.Snapshot(); time.Since(since) < quietFor && time.Now().Before(*deadline); {
		select {
		case <-m.life.Done():
			return
		case <-m.hurry:
			*deadline = time.Time{}
		case <-ticker.C:
			if now := m.config.Repo.Snapshot(); now != at || m.config.Busy() {
				since, at = time.Now(), now
			}
		}
	}
}

// closeIdle closes an index that nobody has used for a while.
func (m *Store) closeIdle() {
	_ = m.reading.during(m.life, func() error { // fails only if the Store is closing
		m.closeIndex()
		return nil
	})
	m.release()
}

func (m *Store) release() {
	m.indexed.Store(0)
	runtime.GC() // Bleve pools its buffers, and a pool empties at the second collection
	debug.FreeOSMemory()
}
