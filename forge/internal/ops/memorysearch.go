package ops

import (
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/memory"
)

func searchOps() []op {
	return []op{
		Handle(api.MemoryFilesOp, Call.memoryFiles, printLikelyFiles),
		Handle(api.MemoryBriefOp, Call.memoryBrief, func(w *command.Printer, b api.Brief) { w.Raw(b.Text) }),
		Handle(api.MemoryWhyOp, Call.memoryWhy, printWhy),
		Handle(api.MemoryRelatedOp, Call.memoryRelated, printGraph),
		Handle(api.SearchOp, Call.search, printHits),
		Handle(api.IndexStatusOp, Call.indexStatus, printIndexStatus),
		Handle(api.IndexRebuildOp, Call.indexRebuild, printIndexStatus),
	}
}

func likelyFileOf(f memory.File) api.LikelyFile {
	return api.LikelyFile{Path: f.Path, Score: f.Score, Commits: append([]string{}, f.Commits...)}
}

func (c Call) memoryFiles(ctx context.Context, in api.MemoryFiles) ([]api.LikelyFile, error) {
	files, err := c.Repo.Memory.Files(ctx, in.Query, in.Limit)
	return each(files, likelyFileOf), err
}

func (c Call) memoryBrief(ctx context.Context, in api.MemoryBrief) (api.Brief, error) {
	b, err := c.Repo.Memory.Brief(ctx, in.Task, in.Budget, c.placeOrOwn(in.Place))
	return api.Brief{Text: b.Text, Tokens: b.Tokens, Episodes: each(b.Episodes, episodeOf), Files: each(b.Files, likelyFileOf)}, err
}

func (c Call) memoryWhy(ctx context.Context, in api.MemoryWhy) (api.Why, error) {
	w, err := c.Repo.Memory.Why(ctx, in.Line, in.Rev)
	return api.Why{Commit: hash(w.Commit), Subject: w.Subject, Time: w.Time, Original: hash(w.Original), Author: w.Author, Actor: w.Actor,
		Place: w.Place, PlaceID: w.PlaceID, Run: w.Run, Step: w.Step, PromotedBy: w.PromotedBy, Episodes: each(w.Episodes, episodeOf)}, err
}

func (c Call) memoryRelated(ctx context.Context, in api.MemoryRelated) (api.Graph, error) {
	g, err := c.Repo.Memory.Related(ctx, in.Node, in.Depth, in.Limit)
	return api.Graph{Truncated: g.Truncated,
		Nodes: each(g.Nodes, func(n memory.Node) api.Node { return api.Node(n) }),
		Edges: each(g.Edges, func(e memory.Edge) api.Edge { return api.Edge(e) })}, err
}

func (c Call) search(ctx context.Context, in api.Search) ([]api.Hit, error) {
	hits, err := c.Repo.Memory.Search(ctx, in.Query, in.Limit)
	return each(hits, func(h memory.Hit) api.Hit {
		return api.Hit{Kind: h.Kind, ID: h.ID, On: h.On, Path: h.Path, Line: h.Line, Text: h.Text, Title: h.Title, Author: h.Author, Trust: h.Trust, Status: h.Status,
			Marks: each(h.Marks, func(s memory.Span) api.Span { return api.Span(s) })}
	}), err
}

func (c Call) indexStatus(ctx context.Context, _ api.InRepo) (api.IndexStatus, error) {
	s, err := c.Repo.Memory.Status(ctx)
	return api.IndexStatus(s), err
}

func (c Call) indexRebuild(ctx context.Context, _ api.InRepo) (api.IndexStatus, error) {
	s, err := c.Repo.Memory.Rebuild(ctx)
	return api.IndexStatus(s), err
}
