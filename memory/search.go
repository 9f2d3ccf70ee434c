package memory

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/rank"
	"github.com/bailey-forge/bailey/memory/internal/words"
)

type (
	// File is a file that a task probably concerns.
	File = rank.File
	// Hit is one result of a search.
	Hit = rank.Hit
	// Span is a range of bytes in a Hit's text.
	Span = words.Span
)

// Files lists the trunk's files that a task probably concerns, best first.
func (m *Store) Files(ctx context.Context, task string, limit int) ([]File, error) {
	if err := checkQuery(task, limit); err != nil {
		return nil, err
	}
	var files []File
	err := m.query(ctx, graph.Code, func(x *index.Index) (err error) {
		files, err = rank.Files(x, task, limit)
		return err
	})
	if err == nil {
		warnOfLongQuestion(ctx, task)
	}
	return files, err
}

// Search finds text in the trunk's code and commits, and in Places, tasks, comments and episodes.
func (m *Store) Search(ctx context.Context, query string, limit int) ([]Hit, error) {
	if err := checkQuery(query, limit); err != nil {
		return nil, err
	}
	var found rank.Found
	err := m.queryWithin(ctx, graph.Code, index.SmallBacklog, func(x *index.Index) (err error) {
		found, err = rank.Search(x, query, limit)
		if waiting := x.Graph.Backlog(); waiting > index.SmallBacklog {
			m.background.indexNow()
			found.Warnings = append(found.Warnings, fault.New(fault.Limit, "at least %d of the trunk's files and commits are not indexed yet, so the search may have missed some", waiting).
				Hint("`code grep {repo} TEXT` searches every file now, and `index status {repo}` shows the progress"))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range found.Warnings {
		notice.Warn(ctx, warning)
	}
	hits, trunk := found.Hits, m.viewAt(m.config.Repo.Snapshot().TrunkTip())
	for i, hit := range hits {
		if hit.Episode.ID == "" {
			continue
		}
		episodes, err := trunk.episodes(ctx, []selected{{Row: hit.Episode}})
		if err != nil {
			return nil, err
		}
		for _, e := range episodes {
			hits[i].Trust, hits[i].Status = e.Trust, e.Status
		}
	}
	return hits, nil
}
