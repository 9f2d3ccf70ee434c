package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
)

const (
	indexFolder = "index"
	maxWait     = 5 * time.Minute
	maxSettled  = 1000 // of the forge's own episodes in one transaction
)

var (
	errBehind = fault.New(fault.Conflict, "the index is still being built, after %v", maxWait).
			Hint("`index status {repo}` shows its progress; ask again when it is no longer behind")
	errDropped = errors.New("the index was dropped")

	// codeSteps makes all repositories of a process take turns, so that memory does not grow with their number.
	codeSteps = make(turn, 1)
)

// with gives the index as it stands. A failure that is no refusal drops it, to be built anew.
func (m *Store) with(ctx context.Context, use func(*index.Index) error) error {
	defer m.idle.Reset(idleFor)
	return m.reading.during(ctx, func() error {
		err := shielded(func() (err error) {
			if m.index == nil {
				if m.index, err = index.Open(m.config.Repo.PrivateDir(indexFolder), m.config.Repo); err != nil {
					return err
				}
			}
			openIndexes.use(m)
			if err := m.index.Check(); err != nil {
				return err
			}
			x := m.index
			err = use(x)
			return cmp.Or(x.Err(), err)
		})
		if err == nil || fault.KindOf(err) != fault.Internal || m.life.Err() != nil {
			return err
		}
		if errors.Is(disk.Explain(err), disk.ErrFull) { // it is whole as of its last step, and a new one would not fit either
			m.closeIndex()
			return err
		}
		m.config.Log.Warn("the index will be built again from git", "cause", err)
		return errors.Join(errDropped, err, m.drop())
	})
}

// shielded turns a panic into an error, also one from reading a mapped file that has been damaged.
func shielded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

func (m *Store) closeIndex() {
	if m.index == nil {
		return
	}
	if err := shielded(m.index.Close); err != nil {
		m.config.Log.Warn("the index did not close", "error", err)
	}
	m.index = nil
	openIndexes.remove(m)
}

func (m *Store) drop() error {
	m.closeIndex()
	return os.RemoveAll(m.config.Repo.PrivateDir(indexFolder))
}

// follow indexes all that the ledger holds now, in the lanes up to last, and then shows the index to see.
// It lets go of the index between steps, where it calls pause.
func (m *Store) follow(ctx context.Context, last graph.Lane, pause func(), see func(*index.Index) error) error {
	target := m.config.Repo.Snapshot().Seq()
	for reached, dropped := false, false; ; pause() {
		err := m.with(ctx, func(x *index.Index) error {
			// An index that is ahead of the ledger was built from another, which planning notices.
			if at := m.config.Repo.Snapshot(); x.Planned < target || x.Planned > at.Seq() {
				return m.advanced(x.Plan(m.config.Repo, at))
			}
			if reached = x.Indexed(last) >= target; reached {
				return see(x)
			}
			return m.advanced(m.step(x, last))
		})
		if errors.Is(err, errDropped) && !dropped {
			reached, dropped = false, true
		} else if err != nil || reached {
			return err
		}
	}
}

func (m *Store) step(x *index.Index, last graph.Lane) error {
	step := func() error {
		before := x.Done
		defer func() { m.indexed.Add(int64(x.Done - before)) }()
		return x.Step(m.life, last)
	}
	if last == graph.Records {
		return step()
	}
	return codeSteps.during(m.life, step)
}

// advanced closes an index that failed halfway through a transaction.
func (m *Store) advanced(err error) error {
	if fault.KindOf(err) != fault.Internal {
		m.closeIndex()
	}
	return err
}

// look is follow for someone who asks, and so also waits for the episodes that the forge owes.
func (m *Store) look(ctx context.Context, last graph.Lane, see func(*index.Index) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errBehind)
	defer cancel()
	owes := false
	err := m.follow(ctx, last, func() {}, func(x *index.Index) error {
		for _, ref := range x.Gaps(graph.DamagedChain) {
			if ref == record.Ref {
				warnOfDamage(ctx)
				continue
			}
			notice.Warn(ctx, fault.New(fault.Internal, "memory and search lack a part of %s, which has a damaged record", strings.TrimPrefix(ref, refs.Hidden)).
				Hint("ask the forge's admin to run `bailey doctor`; if it has been mended, run `index rebuild {repo}`"))
		}
		if owes = m.owes(x); owes {
			return nil
		}
		return see(x)
	})
	if err == nil && owes {
		if err := m.settle(ctx); err != nil && ctx.Err() == nil {
			m.config.Log.Warn("the forge's own episodes must wait", "error", err)
			notice.Warn(ctx, fault.New(fault.Internal, "the episodes of the latest runs, promotions and discards are missing, since the forge cannot write them now").
				Hint("ask again later, or ask the forge's admin to look in its log"))
		}
		err = m.follow(ctx, last, func() {}, see)
	}
	if err != nil && ctx.Err() != nil {
		m.indexNow() // they will be back
	}
	return err
}

// recorded shows see an index that holds every record. The caller has the turn to write.
func (m *Store) recorded(ctx context.Context, see func(*index.Index) error) error {
	return m.follow(ctx, graph.Records, func() {}, see)
}

// settle writes the episodes that finished runs, promotions and discards leave. No other record
// can come between its look at the chain and its write, so none is written twice.
func (m *Store) settle(ctx context.Context) error {
	for more := true; more; {
		err := m.append(ctx, m.config.Repo.Forge(), func() (e entry, err error) {
			e.actor = refs.Actor{Name: m.config.Repo.Forge().Name}
			err = m.recorded(ctx, func(x *index.Index) error {
				e.records = x.Owed(maxSettled)
				return nil
			})
			for i, r := range e.records {
				e.records[i].Text = jailer.Mask(r.Text) // nothing has scanned the paths of an import
				e.scan("episode", e.records[i].Text)
			}
			more = len(e.records) == maxSettled
			return e, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
