package memory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/refs"
)

const (
	indexFolder = "index"
	idleFor     = 30 * time.Second // before an unused index is closed
	// worthReleasing is how many indexed things leave enough garbage to hand memory back at once.
	worthReleasing = 200
)

var (
	errDropped = errors.New("the index was dropped")

	// codeLock makes all repositories of a process take turns, so that memory does not grow with their number.
	codeLock = newLock()
)

// indexer opens one repository's index when it is needed, brings it up to date, and closes it when it is idle.
type indexer struct {
	repo *refs.Repo
	log  *slog.Logger
	life context.Context // indexing outlasts the call that began it

	lock  lock         // guards index
	index *index.Index // nil while it is closed

	idle    *time.Timer
	indexed atomic.Int64 // things, since memory was last given back to the system
}

func newIndexer(life context.Context, repo *refs.Repo, log *slog.Logger) *indexer {
	r := &indexer{repo: repo, log: log, life: life, lock: newLock()}
	r.idle = time.AfterFunc(idleFor, r.closeIdle)
	return r
}

// close must come after life has ended.
func (r *indexer) close() {
	r.idle.Stop()
	r.lock <- struct{}{} // another repository may be closing the index, to make room
	defer func() { <-r.lock }()
	r.closeIndex()
}

// with calls use with the index as it stands. An internal error deletes the index, so that it is built again.
func (r *indexer) with(ctx context.Context, use func(*index.Index) error) error {
	defer r.idle.Reset(idleFor)
	return r.lock.during(ctx, func() error {
		err := recovering(func() (err error) {
			if r.index == nil {
				if r.index, err = index.Open(r.repo.PrivateDir(indexFolder), r.repo); err != nil {
					return err
				}
			}
			openIndexes.use(r)
			if err := r.index.Check(); err != nil {
				return err
			}
			x := r.index
			err = use(x)
			if x.Graph.Err() != nil { // a failed database gives empty answers, which may be why use failed
				return x.Graph.Err()
			}
			return err
		})
		if err == nil || fault.KindOf(err) != fault.Internal || r.life.Err() != nil {
			return err
		}
		if errors.Is(disk.Explain(err), disk.ErrFull) { // the index is whole as of its last step, and a new one would not fit either
			r.closeIndex()
			return err
		}
		r.log.Warn("the index will be built again from git", "cause", err)
		return errors.Join(errDropped, err, r.drop())
	})
}

// recovering turns a panic into an error, also one from reading a mapped file that has been damaged.
func recovering(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

func (r *indexer) closeIndex() {
	if r.index == nil {
		return
	}
	if err := recovering(r.index.Close); err != nil {
		r.log.Warn("the index did not close", "error", err)
	}
	r.index = nil
	openIndexes.remove(r)
}

func (r *indexer) drop() error {
	r.closeIndex()
	return os.RemoveAll(r.repo.PrivateDir(indexFolder))
}

// catchUp indexes all that the ledger holds now, in the queues up to last, and then calls see.
// It unlocks the index between steps, where it calls pause.
func (r *indexer) catchUp(ctx context.Context, last graph.Queue, pause func(), see func(*index.Index) error) error {
	return r.catchUpWithin(ctx, last, math.MaxInt, pause, see)
}

// catchUpWithin is catchUp, except that it calls see as soon as the records are indexed if more than maxBacklog other things wait.
func (r *indexer) catchUpWithin(ctx context.Context, last graph.Queue, maxBacklog int, pause func(), see func(*index.Index) error) error {
	target := r.repo.Snapshot().Seq()
	for reached, dropped := false, false; ; pause() {
		err := r.with(ctx, func(x *index.Index) error {
			// An index that is ahead of the ledger was built from another, which planning notices.
			if at := r.repo.Snapshot(); x.Graph.Planned < target || x.Graph.Planned > at.Seq() {
				return r.afterStep(x.Plan(r.repo, at))
			}
			reached = x.Graph.Indexed(last) >= target ||
				(maxBacklog < math.MaxInt && x.Graph.Indexed(graph.Records) >= target && x.Graph.Backlog() > maxBacklog)
			if reached {
				return see(x)
			}
			return r.afterStep(r.step(x, last))
		})
		if errors.Is(err, errDropped) && !dropped {
			reached, dropped = false, true
		} else if err != nil || reached {
			return err
		}
	}
}

func (r *indexer) step(x *index.Index, last graph.Queue) error {
	step := func() error {
		before := x.Done
		defer func() { r.indexed.Add(int64(x.Done - before)) }()
		return x.Step(r.life, last)
	}
	if last == graph.Records {
		return step()
	}
	return codeLock.during(r.life, step)
}

// afterStep closes an index whose transaction was interrupted, which rolls that back. After an internal error, with deletes it.
func (r *indexer) afterStep(err error) error {
	if fault.KindOf(err) != fault.Internal {
		r.closeIndex()
	}
	return err
}

// withRecords calls see with an index that holds every record. The caller holds the write lock.
func (r *indexer) withRecords(ctx context.Context, see func(*index.Index) error) error {
	return r.catchUp(ctx, graph.Records, func() {}, see)
}

// closeIdle closes an index that nobody has used for a while.
func (r *indexer) closeIdle() {
	wasOpen := false
	_ = r.lock.during(r.life, func() error { // fails only if the Store is closing
		wasOpen = r.index != nil
		r.closeIndex()
		return nil
	})
	if wasOpen {
		r.release()
	}
}

func (r *indexer) release() {
	r.indexed.Store(0)
	runtime.GC() // Bleve pools its buffers, and a pool empties at the second collection
	debug.FreeOSMemory()
}
