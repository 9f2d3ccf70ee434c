// Package places handles the operations that open, show, promote and close Places, and keeps each promotion queue going.
package places

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/report"
)

// Config is all that the feature can reach.
type Config struct {
	Dir    string // the data directory
	Actors accounts.ActorStore
	Repos  accounts.RepoStore
	Memory func(*host.Repo) *memory.Store
	Log    *slog.Logger
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: svc.placeOps(), Service: host.Service{Start: svc.start, Pending: svc.pending, Open: open}}
}

func (svc *service) placeOps() []ops.Op {
	printState := func(w *command.Printer, p api.Place) {
		w.Line("The Place %s, owned by %s, is %s at %s. Its target is %s.", p.Name, p.Owner, p.State, view.Short(p.Head), p.Target)
	}
	return []ops.Op{
		ops.Handle(api.PlaceCreateOp, svc.placeCreate, printState),
		ops.Handle(api.PlaceListOp, placeList, view.Table("NAME OWNER STATE CHECKS HEAD TARGET UPDATED TITLE", func(p api.Place) []string {
			return []string{p.Name, p.Owner, p.State + view.NoteIf(p.Draft, " (draft)"), p.CheckState, view.Short(p.Head), p.Target, view.Time(p.Updated), p.Title}
		})),
		ops.Handle(api.PlaceShowOp, placeShow, printPlace),
		ops.Handle(api.PlaceDiffOp, placeDiff, view.PrintPatch),
		ops.Handle(api.PlacePromoteOp, svc.placePromote, func(w *command.Printer, p api.Place) {
			if p.Queued {
				w.Line("Queued %s. It lands on %s once its checks pass.", p.Name, cmp.Or(p.LandsOn, p.Target))
			} else {
				w.Line("Promoted %s as %s, on %s.", p.Name, p.Commit, p.Target)
			}
		}),
		ops.Handle(api.PlaceDequeueOp, placeDequeue, func(w *command.Printer, p api.Place) { w.Line("%s is out of the queue.", p.Name) }),
		ops.Handle(api.PlaceUpdateOp, placeUpdate, printState),
		ops.Handle(api.PlaceBackportOp, placeBackport, printPlace),
		ops.Handle(api.PlaceRevertOp, placeRevert, printPlace),
		ops.Handle(api.QueueListOp, queueList, view.Table("TARGET POSITION PLACE STATE BY REASON", queueRow)),
		ops.Handle(api.PlaceDiscardOp, placeDiscard, printState),
		ops.Handle(api.PlaceRestoreOp, placeRestore, printState),
	}
}

func (svc *service) placeCreate(ctx context.Context, c *host.Call, in api.PlaceCreate) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		draft := places.CreateOptions{Name: in.Place, Title: in.Title, From: in.From, Target: in.Target, Task: in.Task}
		if in.Owner != "" {
			owner, err := svc.Actors.Actor(ctx, in.Owner)
			if err == nil && !caller.Maintainer {
				err = c.Authorize(ctx, host.Need{Permission: access.RunAs, Actor: in.Owner})
			}
			if err != nil {
				return places.Place{}, err
			}
			draft.Owner = owner.Name
		}
		return c.Repo.Places.Create(ctx, caller, draft)
	})
}

func (svc *service) placePromote(ctx context.Context, c *host.Call, in api.PlacePromote) (api.Place, error) {
	if in.NoEpisodes && len(in.Episodes) > 0 {
		return api.Place{}, fault.New(fault.Usage, "--episode trusts an episode, and --no-episodes trusts none").Hint("give only one of the two")
	}
	if in.Strategy == "rebase" && in.Message != "" {
		return api.Place{}, fault.New(fault.Usage, "a rebase keeps the message of each commit, so --message has no use").Hint("leave it out, or choose --strategy squash")
	}
	episodes, err := svc.episodesOf(ctx, c.Repo, in.Place, in.Episodes)
	if err != nil {
		return api.Place{}, err
	}
	if console, ok := command.Console(ctx); ok && !in.NoWait {
		defer notice.WhileWaiting(console.Err, func() string {
			p, _ := c.Repo.Places.Find(in.Place) // one that is not found has no checks
			return c.Repo.Checks.WhyWaiting(p)
		})()
	}
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		how := places.Promotion{Squash: in.Strategy == "squash", Rebase: in.Strategy == "rebase", Message: in.Message, Head: in.Head, Release: in.Release, Episodes: episodes, NoWait: in.NoWait}
		if in.NoEpisodes {
			how.Episodes = []string{}
		}
		defer c.Repo.Places.Restack(ctx) // so that the Places above it have followed by the time that the caller looks
		return c.Repo.Queue.Promote(ctx, caller, in.Place, how)
	})
}

// episodesOf refuses an ID that is none of a Place's episodes. A mistyped one would leave the intended episode untrusted.
func (svc *service) episodesOf(ctx context.Context, repo *host.Repo, place string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return ids, nil
	}
	p, err := repo.Places.Find(place)
	if err != nil {
		return nil, err
	}
	found := make([]string, len(ids))
	for i, id := range ids {
		episode, err := svc.Memory(repo).Show(ctx, id)
		if err != nil {
			return nil, err
		}
		if episode.PlaceID != p.ID {
			return nil, fault.New(fault.Invalid, "episode %s is not one of %s", episode.ID, p.Name).Hint("`memory list {repo} --place %s` shows them", p.Name)
		}
		found[i] = episode.ID
	}
	return found, nil
}

func placeDequeue(ctx context.Context, c *host.Call, in api.InPlace) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Queue.Remove(ctx, caller, in.Place)
	})
}

func placeDiscard(ctx context.Context, c *host.Call, in api.PlaceDiscard) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Discard(ctx, caller, in.Place, in.Reason, in.Head)
	})
}

func placeRestore(ctx context.Context, c *host.Call, in api.InPlace) (api.Place, error) {
	return view.ChangePlace(ctx, c, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Restore(ctx, caller, in.Place)
	})
}

func placeList(ctx context.Context, c *host.Call, in api.PlaceList) (out []api.Place, err error) {
	defer c.Repo.WarnOfDamage(ctx)
	needs := c.Repo.Places.Policy()
	list, err := selectPlaces(ctx, c.Repo, needs, in)
	if err != nil {
		return nil, err
	}
	out = []api.Place{}
	for _, p := range ops.PageOf(list, in.Page) {
		listed := view.Place(c.Repo, needs, p)
		if in.Behind && p.State == places.Open {
			behind, err := commitsBehind(c.Repo, p)
			if err != nil {
				return nil, err
			}
			listed.Behind = &behind
		}
		out = append(out, listed)
	}
	return out, nil
}

func placeDiff(ctx context.Context, c *host.Call, in api.PlaceDiff) (api.Patch, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return api.Patch{}, err
	}
	patch := view.PatchBuffer{Limit: view.MaxPatchSize}
	return patch.Whole(report.Diff(ctx, c.Repo.Places, &patch, p, in.Since))
}
