package memory

import (
	"context"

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
	files, err := ask(ctx, m, rank.Files, task, limit)
	if err == nil {
		warnOfLongQuestion(ctx, task)
	}
	return files, err
}

// Search finds text in the trunk's code and commits, and in Places, tasks, comments and episodes.
func (m *Store) Search(ctx context.Context, query string, limit int) ([]Hit, error) {
	found, err := ask(ctx, m, rank.Search, query, limit)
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

func ask[T any](ctx context.Context, m *Store, answer func(*index.Index, string, int) (T, error), query string, limit int) (found T, err error) {
	if err := checkQuery(query, limit); err != nil {
		return found, err
	}
	err = m.query(ctx, graph.Code, func(x *index.Index) (err error) {
		found, err = answer(x, query, limit)
		return err
	})
	return found, err
}
