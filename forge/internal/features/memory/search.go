package memory

import (
	"cmp"
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/memory"
)

func (svc *Service) searchOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.MemoryFilesOp, svc.memoryFiles, printLikelyFiles),
		ops.Handle(api.MemoryBriefOp, svc.memoryBrief, func(w *command.Printer, b api.Brief) { w.Raw(b.Text) }),
		ops.Handle(api.MemoryWhyOp, svc.memoryWhy, printWhy),
		ops.Handle(api.MemoryRelatedOp, svc.memoryRelated, printGraph),
		ops.Handle(api.SearchOp, svc.search, printHits),
		ops.Handle(api.IndexStatusOp, svc.indexStatus, printIndexStatus),
		ops.Handle(api.IndexRebuildOp, svc.indexRebuild, printIndexStatus),
	}
}

func likelyFileOf(f memory.File) api.LikelyFile {
	return api.LikelyFile{Path: f.Path, Score: f.Score, Commits: append([]string{}, f.Commits...)}
}

func (svc *Service) memoryFiles(ctx context.Context, c *host.Call, in api.MemoryFiles) ([]api.LikelyFile, error) {
	files, err := svc.Of(c.Repo).Files(ctx, in.Query, in.Limit)
	return ops.Each(files, likelyFileOf), err
}

func (svc *Service) memoryBrief(ctx context.Context, c *host.Call, in api.MemoryBrief) (api.Brief, error) {
	b, err := svc.Of(c.Repo).Brief(ctx, in.Task, in.Budget, placeOrOwn(c, in.Place))
	return api.Brief{Text: b.Text, Tokens: b.Tokens, Episodes: ops.Each(b.Episodes, episodeOf), Files: ops.Each(b.Files, likelyFileOf)}, err
}

func (svc *Service) memoryWhy(ctx context.Context, c *host.Call, in api.MemoryWhy) (api.Why, error) {
	w, err := svc.Of(c.Repo).Why(ctx, in.Line, in.Rev)
	var transcript string
	if err == nil && w.PlaceID != "" && w.Run == "" {
		transcript, err = svc.Transcript(c.Repo, w.PlaceID, cmp.Or(w.Original, w.Commit))
	}
	return api.Why{Transcript: transcript, Commit: view.Hash(w.Commit), Subject: w.Subject, Time: w.Time, Original: view.Hash(w.Original), Author: w.Author, Actor: w.Actor,
		Place: w.Place, PlaceID: w.PlaceID, Run: w.Run, Step: w.Step, PromotedBy: w.PromotedBy, Episodes: ops.Each(w.Episodes, episodeOf)}, err
}

func (svc *Service) memoryRelated(ctx context.Context, c *host.Call, in api.MemoryRelated) (api.Graph, error) {
	g, err := svc.Of(c.Repo).Related(ctx, in.Node, in.Depth, in.Limit)
	return api.Graph{Truncated: g.Truncated,
		Nodes: ops.Each(g.Nodes, func(n memory.Node) api.Node { return api.Node(n) }),
		Edges: ops.Each(g.Edges, func(e memory.Edge) api.Edge { return api.Edge(e) })}, err
}

func (svc *Service) search(ctx context.Context, c *host.Call, in api.Search) ([]api.Hit, error) {
	hits, err := svc.Of(c.Repo).Search(ctx, in.Query, in.Limit)
	return ops.Each(hits, func(h memory.Hit) api.Hit {
		return api.Hit{Kind: h.Kind, ID: h.ID, On: h.On, Path: h.Path, Line: h.Line, Text: h.Text, Title: h.Title, Author: h.Author, Trust: h.Trust, Status: h.Status,
			Marks: ops.Each(h.Marks, func(s memory.Span) api.Span { return api.Span(s) })}
	}), err
}

func (svc *Service) indexStatus(ctx context.Context, c *host.Call, _ api.InRepo) (api.IndexStatus, error) {
	s, err := svc.Of(c.Repo).Status(ctx)
	return api.IndexStatus(s), err
}

func (svc *Service) indexRebuild(ctx context.Context, c *host.Call, _ api.InRepo) (api.IndexStatus, error) {
	s, err := svc.Of(c.Repo).Rebuild(ctx)
	return api.IndexStatus(s), err
}
