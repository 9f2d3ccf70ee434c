package memory

import (
	"context"
	"errors"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
)

// Status says how far the index has followed the ledger.
type Status struct {
	Behind, Indexed int // ledger entries
	Stage           string
	Done, Total     int
	Error           string
}

// Status also makes an index that is behind start to catch up at once.
func (m *Store) Status(ctx context.Context) (s Status, err error) {
	read := func(x *index.Index) error {
		at := m.config.Repo.Snapshot()
		if x.Graph.Planned > at.Seq() {
			return x.Plan(m.config.Repo, at)
		}
		s = Status{Indexed: x.Graph.Indexed(graph.Code), Stage: "code", Done: x.Done, Total: x.Done + x.Graph.Backlog()}
		if m.hasPending(x) {
			s.Indexed = min(s.Indexed, at.Seq()-1)
		}
		if m.hasPending(x) || x.Graph.Indexed(graph.Records) < at.Seq() {
			s.Stage = "records"
		}
		s.Behind = at.Seq() - s.Indexed
		return nil
	}
	if err = m.indexer.with(ctx, read); errors.Is(err, errDropped) {
		err = m.indexer.with(ctx, read)
	}
	if s.Behind == 0 {
		return Status{Indexed: s.Indexed}, err
	}
	if m.background.failed.Load() {
		s.Error = "indexing failed; the forge's log says why"
	}
	m.background.indexNow()
	return s, err
}

// Rebuild drops the index, and waits for the new one as long as a query would.
func (m *Store) Rebuild(ctx context.Context) (Status, error) {
	err := m.indexer.lock.during(ctx, m.indexer.drop)
	if err == nil {
		err = m.query(ctx, graph.Code, func(*index.Index) error { return nil })
	}
	if err != nil && !errors.Is(err, errBehind) {
		return Status{}, err
	}
	return m.Status(ctx)
}
