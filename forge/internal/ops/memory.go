package ops

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/memory"
)

// runCheckout is where a run sees its files.
const runCheckout = "/place/"

func memoryOps() []op {
	return append([]op{
		Handle(api.MemoryAddOp, Call.memoryAdd, func(w *command.Printer, e api.EpisodeID) { w.Line("%s", e.ID) }),
		Handle(api.MemoryImportOp, Call.memoryImport, printEpisodeIDs),
		Handle(api.MemoryRecallOp, Call.memoryRecall, printEpisodes),
		Handle(api.MemoryListOp, Call.memoryList, printEpisodes),
		Handle(api.MemoryShowOp, Call.memoryShow, printEpisode),
		Handle(api.MemoryAcceptOp, Call.memoryAccept, printEpisode),
		Handle(api.MemoryForgetOp, Call.memoryForget, printForgotten),
	}, searchOps()...)
}

// placeOrOwn gives a run its own Place when it names none.
func (c Call) placeOrOwn(place string) string {
	if place == "" && c.Identity.Run != nil {
		return c.Identity.Run.PlaceID
	}
	return place
}

func (c Call) memoryAdd(ctx context.Context, in api.MemoryAdd) (out api.EpisodeID, err error) {
	draft := memory.Draft{Text: in.Text, Thread: in.Thread, Place: c.placeOrOwn(in.Place), Supersedes: in.Supersedes, Cite: in.Cite}
	if c.Identity.Run != nil {
		draft.Files = c.RunFile
		draft.Cite = each(in.Cite, func(path string) string { return strings.TrimPrefix(path, runCheckout) })
	}
	caller, err := c.Caller(ctx)
	if err == nil {
		draft.ID = caller.Once
		out.ID, err = c.Repo.Memory.Add(ctx, caller, draft)
	}
	return out, err
}

func (c Call) memoryImport(ctx context.Context, in api.MemoryImport) ([]api.EpisodeID, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return nil, err
	}
	return episodeIDs(c.Repo.Memory.Import(ctx, caller, c.placeOrOwn(in.Place), in.Lines))
}

func (c Call) memoryRecall(ctx context.Context, in api.MemoryRecall) ([]api.Episode, error) {
	episodes, err := c.Repo.Memory.Recall(ctx, in.Query, in.Limit, c.placeOrOwn(in.Place))
	return each(episodes, episodeOf), err
}

func (c Call) memoryList(ctx context.Context, in api.MemoryList) ([]api.Episode, error) {
	episodes, err := c.Repo.Memory.List(ctx, memory.Filter{Place: in.Place, Path: in.Path, Trust: in.Trust, Kind: in.Kind,
		Run: in.Run, Thread: in.Thread, Limit: in.Limit, Offset: in.Offset})
	return each(episodes, episodeOf), err
}

func (c Call) memoryShow(ctx context.Context, in api.OfEpisode) (api.Episode, error) {
	e, err := c.Repo.Memory.Show(ctx, in.ID)
	return episodeOf(e), err
}

func (c Call) memoryAccept(ctx context.Context, in api.OfEpisode) (api.Episode, error) {
	caller, err := c.Caller(ctx)
	if err == nil {
		err = c.Repo.Memory.Accept(ctx, caller, in.ID)
	}
	if err != nil {
		return api.Episode{}, err
	}
	return c.memoryShow(ctx, in)
}

func (c Call) memoryForget(ctx context.Context, in api.MemoryForget) ([]api.EpisodeID, error) {
	caller, err := c.Caller(ctx)
	switch {
	case err != nil:
		return nil, err
	case (in.ID == "") == (in.Run == ""):
		return nil, fault.New(fault.Usage, "give either an episode's ID or --run").Hint("`memory forget {repo} ID`, or `memory forget {repo} --run ID`")
	case in.Run != "":
		return episodeIDs(c.Repo.Memory.ForgetRun(ctx, caller, in.Run))
	}
	return episodeIDs(c.Repo.Memory.Forget(ctx, caller, in.ID))
}

func episodeIDs(ids []string, err error) ([]api.EpisodeID, error) {
	return each(ids, func(id string) api.EpisodeID { return api.EpisodeID{ID: id} }), err
}

func episodeOf(e memory.Episode) api.Episode {
	return api.Episode{ID: e.ID, Kind: e.Kind, Text: e.Text, Author: e.Author, Time: e.Time, Status: e.Status, Trust: e.Trust,
		DecidedBy: e.DecidedBy, Reason: e.Reason, Place: e.Place, PlaceID: e.PlaceID, Run: e.Run, Thread: e.Thread,
		Supersedes: e.Supersedes, SupersededBy: e.SupersededBy, Commit: hash(e.Commit), Score: e.Score,
		Citations: each(e.Citations, func(c memory.Citation) api.Citation { return api.Citation(c) })}
}
