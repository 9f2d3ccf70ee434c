package memory

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
)

const (
	maxWait         = 5 * time.Minute
	maxPendingBatch = 1000 // of the forge's own episodes in one transaction
)

var errBehind = fault.New(fault.Conflict, "the index is still being built, after %v", maxWait).
	Hint("`index status {repo}` shows its progress; ask again when it is no longer behind")

// query brings the index up to date and calls see. It first writes the forge's own pending episodes, so that the answer has them.
func (m *Store) query(ctx context.Context, last graph.Queue, see func(*index.Index) error) error {
	return m.queryWithin(ctx, last, math.MaxInt, see)
}

// queryWithin is query for a question that would rather have a partial answer than wait for more than maxBacklog files and commits.
func (m *Store) queryWithin(ctx context.Context, last graph.Queue, maxBacklog int, see func(*index.Index) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errBehind)
	defer cancel()
	pending := false
	err := m.indexer.catchUpWithin(ctx, last, maxBacklog, func() {}, func(x *index.Index) error {
		for _, ref := range x.Graph.Gaps.List(graph.DamagedChain) {
			if ref == record.Ref {
				warnOfDamage(ctx)
				continue
			}
			notice.Warn(ctx, fault.New(fault.Internal, "memory and search lack a part of %s, which has a damaged record", strings.TrimPrefix(ref, refs.Hidden)).
				Hint("ask the forge's admin to run `bailey doctor`; if it has been mended, run `index rebuild {repo}`"))
		}
		if pending = m.hasPending(x); pending {
			return nil
		}
		return see(x)
	})
	if err == nil && pending {
		if err := m.writePending(ctx); err != nil && ctx.Err() == nil {
			m.config.Log.Warn("the forge's own episodes must wait", "error", err)
			notice.Warn(ctx, fault.New(fault.Internal, "the episodes of the latest runs, promotions and discards are missing, since the forge cannot write them now").
				Hint("ask again later, or ask the forge's admin to look in its log"))
		}
		err = m.indexer.catchUpWithin(ctx, last, maxBacklog, func() {}, see)
	}
	if err != nil && ctx.Err() != nil {
		m.background.indexNow() // the caller will probably ask again
	}
	return err
}

// writePending writes the episodes about finished runs, promotions, discards and reviews. No other record
// can come between reading the chain and writing to it, so none is written twice.
func (m *Store) writePending(ctx context.Context) error {
	for more := true; more; {
		err := m.append(ctx, m.config.Forge, func() (e entry, err error) {
			e.actor = refs.Actor{Name: m.config.Forge.Name}
			err = m.indexer.withRecords(ctx, func(x *index.Index) error {
				e.records = x.Graph.Pending.Oldest(maxPendingBatch)
				return nil
			})
			for i, r := range e.records {
				e.records[i].Text = jailer.Mask(r.Text) // nothing has scanned the paths of an import
				e.scan("episode", e.records[i].Text)
				// Nor has anything scanned the lines of an import, or those that were released from a hold.
				e.records[i].Citations = slices.DeleteFunc(r.Citations, func(c record.Citation) bool {
					return jailer.Mask(c.Path) != c.Path || jailer.Mask(c.Text) != c.Text
				})
			}
			more = len(e.records) == maxPendingBatch
			return e, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasPending is false on a follower: the home writes the forge's own episodes.
func (m *Store) hasPending(x *index.Index) bool {
	return !m.config.Repo.Snapshot().Follows() && m.config.Repo.Writable() == nil && x.Graph.Pending.Any()
}
