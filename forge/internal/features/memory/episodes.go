package memory

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/memory"
)

// runCheckout is where a run sees its files.
const runCheckout = "/place/"

func (svc *Service) memoryOps() []ops.Op {
	return append([]ops.Op{
		ops.Handle(api.MemoryAddOp, svc.memoryAdd, func(w *command.Printer, e api.EpisodeID) { w.Line("%s", e.ID) }),
		ops.Handle(api.MemoryImportOp, svc.memoryImport, printEpisodeIDs),
		ops.Handle(api.MemoryRecallOp, svc.memoryRecall, printEpisodes),
		ops.Handle(api.MemoryListOp, svc.memoryList, printEpisodes),
		ops.Handle(api.MemoryShowOp, svc.memoryShow, printEpisode),
		ops.Handle(api.MemoryAcceptOp, svc.memoryAccept, printEpisode),
		ops.Handle(api.MemoryForgetOp, svc.memoryForget, printForgotten),
	}, svc.searchOps()...)
}

// placeOrOwn gives a run its own Place when it names none.
func placeOrOwn(c *host.Call, place string) string {
	if place == "" && c.Identity.Run != nil {
		return c.Identity.Run.PlaceID
	}
	return place
}

func (svc *Service) memoryAdd(ctx context.Context, c *host.Call, in api.MemoryAdd) (out api.EpisodeID, err error) {
	draft := memory.Draft{Text: in.Text, Thread: in.Thread, Place: placeOrOwn(c, in.Place), Supersedes: in.Supersedes, Cite: in.Cite}
	if c.Identity.Run != nil {
		draft.Files = func(path string) ([]byte, error) { return svc.RunFile(c, path) }
		draft.Cite = ops.Each(in.Cite, func(path string) string { return strings.TrimPrefix(path, runCheckout) })
	}
	caller, err := c.Caller(ctx)
	if err == nil {
		draft.ID = caller.Once
		out.ID, err = svc.Of(c.Repo).Add(ctx, caller, draft)
	}
	return out, err
}

func (svc *Service) memoryImport(ctx context.Context, c *host.Call, in api.MemoryImport) ([]api.EpisodeID, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return nil, err
	}
	return episodeIDs(svc.Of(c.Repo).Import(ctx, caller, placeOrOwn(c, in.Place), in.Lines))
}

func (svc *Service) memoryRecall(ctx context.Context, c *host.Call, in api.MemoryRecall) ([]api.Episode, error) {
	episodes, err := svc.Of(c.Repo).Recall(ctx, in.Query, in.Limit, placeOrOwn(c, in.Place))
	return ops.Each(episodes, episodeOf), err
}

func (svc *Service) memoryList(ctx context.Context, c *host.Call, in api.MemoryList) ([]api.Episode, error) {
	episodes, err := svc.Of(c.Repo).List(ctx, memory.Filter{Place: in.Place, Path: in.Path, Trust: in.Trust, Kind: in.Kind,
		Run: in.Run, Thread: in.Thread, Limit: in.Limit, Offset: in.Offset})
	return ops.Each(episodes, episodeOf), err
}

func (svc *Service) memoryShow(ctx context.Context, c *host.Call, in api.OfEpisode) (api.Episode, error) {
	e, err := svc.Of(c.Repo).Show(ctx, in.ID)
	return episodeOf(e), err
}

func (svc *Service) memoryAccept(ctx context.Context, c *host.Call, in api.OfEpisode) (api.Episode, error) {
	caller, err := c.Caller(ctx)
	if err == nil {
		err = svc.Of(c.Repo).Accept(ctx, caller, in.ID)
	}
	if err != nil {
		return api.Episode{}, err
	}
	return svc.memoryShow(ctx, c, in)
}

func (svc *Service) memoryForget(ctx context.Context, c *host.Call, in api.MemoryForget) ([]api.EpisodeID, error) {
	caller, err := c.Caller(ctx)
	switch {
	case err != nil:
		return nil, err
	case (in.ID == "") == (in.Run == ""):
		return nil, fault.New(fault.Usage, "give either an episode's ID or --run").Hint("`memory forget {repo} ID`, or `memory forget {repo} --run ID`")
	case in.Run != "":
		return episodeIDs(svc.Of(c.Repo).ForgetRun(ctx, caller, in.Run))
	}
	return episodeIDs(svc.Of(c.Repo).Forget(ctx, caller, in.ID))
}

func episodeIDs(ids []string, err error) ([]api.EpisodeID, error) {
	return ops.Each(ids, func(id string) api.EpisodeID { return api.EpisodeID{ID: id} }), err
}

func episodeOf(e memory.Episode) api.Episode {
	return api.Episode{ID: e.ID, Kind: e.Kind, Text: e.Text, Author: e.Author, Time: e.Time, Status: e.Status, Trust: e.Trust,
		DecidedBy: e.DecidedBy, Reason: e.Reason, Place: e.Place, PlaceID: e.PlaceID, Run: e.Run, Thread: e.Thread,
		Supersedes: e.Supersedes, SupersededBy: e.SupersededBy, Commit: view.Hash(e.Commit), Score: e.Score,
		Citations: ops.Each(e.Citations, func(c memory.Citation) api.Citation { return api.Citation(c) })}
}
