package memory

import (
	"context"
	"math"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/runs"
)

// find does not tell a forgotten episode from one that never was.
func find(x *index.Index, id string) (graph.Row, error) {
	row, ok := x.Graph.Episode(strings.ToLower(strings.TrimSpace(id)))
	if !ok {
		return row, fault.New(fault.NotFound, "the repository has no episode %s", quoted(id)).Hint("`memory list {repo}` shows their IDs")
	}
	return row, nil
}

// Accept makes an episode trusted, whatever becomes of its Place. The caller must be a human maintainer.
func (m *Store) Accept(ctx context.Context, by identity.Principal, id string) error {
	if err := m.config.Repo.Snapshot().AtHome("accept an episode"); err != nil {
		return err
	}
	return m.append(ctx, by.Signer, func() (e entry, err error) {
		err = m.indexer.withRecords(ctx, func(x *index.Index) error {
			row, err := find(x, id)
			if row.Trust != graph.TrustPromoted {
				e = entry{actor: by.Actor, records: []record.Record{{Kind: record.Accept, Actor: by.Actor, Episodes: []string{row.ID}}}}
			}
			return err
		})
		return e, err
	})
}

// Forget takes an episode out of every answer.
func (m *Store) Forget(ctx context.Context, by identity.Principal, id string) ([]string, error) {
	return m.forget(ctx, by, func(x *index.Index) ([]graph.Row, error) {
		row, err := find(x, id)
		return []graph.Row{row}, err
	})
}

// ForgetRun forgets all that a run has written so far, and the forge's episode about it, or else nothing.
func (m *Store) ForgetRun(ctx context.Context, by identity.Principal, run string) ([]string, error) {
	if run = strings.ToLower(strings.TrimSpace(run)); m.config.Repo.Snapshot().Get(runs.RefPrefix + run).IsZero() {
		return nil, fault.New(fault.NotFound, "the repository has no run %s", quoted(run)).Hint("`run list {repo}` shows their IDs")
	}
	return m.forget(ctx, by, func(x *index.Index) ([]graph.Row, error) {
		return x.Graph.Select(graph.Selection{Run: run, Limit: math.MaxInt}), nil
	})
}

func (m *Store) forget(ctx context.Context, by identity.Principal, choose func(*index.Index) ([]graph.Row, error)) (ids []string, err error) {
	if err := m.query(ctx, graph.Records, func(*index.Index) error { return nil }); err != nil {
		return nil, err
	}
	err = m.append(ctx, by.Signer, func() (e entry, err error) {
		at := m.config.Repo.Snapshot()
		var rows []graph.Row
		err = m.indexer.withRecords(ctx, func(x *index.Index) (err error) {
			rows, err = choose(x)
			return err
		})
		if ids = nil; err != nil || len(rows) == 0 {
			return e, err
		}
		for _, row := range rows {
			if err := m.mayForget(by, row); err != nil {
				return e, err
			}
			if ids = append(ids, row.ID); row.Place != "" {
				e.assume(at, placesPrefix+row.Place)
			}
		}
		e.actor, e.records = by.Actor, []record.Record{{Kind: record.Forget, Actor: by.Actor, Episodes: ids}}
		return e, nil
	})
	if err == nil && len(ids) > 0 {
		notice.Warn(ctx, fault.New(fault.Conflict, "a forgotten episode's text stays in git, where any reader can fetch it").
			Hint("if it must not be read, a maintainer erases it with `repo purge {repo} --episode ID --yes`"))
	}
	return ids, err
}

func (m *Store) mayForget(by identity.Principal, row graph.Row) error {
	r, err := record.Read(m.config.Repo, row.Record)
	if err != nil || (by.Maintainer && by.Human()) {
		return err
	}
	own := r.Actor.Name == by.Name || r.Actor.Owner == by.Name
	if by.Run != "" {
		own = r.Actor.Run == by.Run
	}
	why := ""
	switch {
	case row.Trust == graph.TrustPromoted:
		why = "is promoted"
	case r.Kind == record.Promotion || r.Kind == record.Discard:
		why = "records a review"
	case !own:
		why = "was written by " + r.Actor.Name
	default:
		return nil
	}
	who := "a human maintainer"
	if at := m.config.Repo.Snapshot(); at.Follows() {
		who = at.Home().Maintainer()
	}
	return fault.New(fault.Denied, "permission denied: the episode %s %s, so only %s may forget it", row.ID, why, who).
		Hint("ask one of them, or propose a correction with `memory add {repo} TEXT --supersedes %s`", row.ID)
}
