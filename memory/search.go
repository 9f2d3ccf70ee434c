package memory

import (
	"context"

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
	return ask(ctx, m, rank.Files, task, limit)
}

// Search finds text in the trunk's code and commits, and in Places, tasks, comments and episodes.
func (m *Store) Search(ctx context.Context, query string, limit int) ([]Hit, error) {
	return ask(ctx, m, rank.Search, query, limit)
}

func ask[T any](ctx context.Context, m *Store, answer func(*index.Index, string, int) ([]T, error), query string, limit int) (list []T, err error) {
	if err := checkQuery(query, limit); err != nil {
		return nil, err
	}
	err = m.look(ctx, graph.Code, func(x *index.Index) (err error) {
		list, err = answer(x, query, limit)
		return err
	})
	return list, err
}
