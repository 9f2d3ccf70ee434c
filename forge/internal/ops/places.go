package ops

import (
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/report"
)

func placeOps() []op {
	printState := func(w *command.Printer, p api.Place) {
		w.Line("The Place %s, owned by %s, is %s at %s.", p.Name, p.Owner, p.State, short(p.Head))
	}
	return []op{
		Handle(api.PlaceCreateOp, Call.placeCreate, printState),
		Handle(api.PlaceListOp, Call.placeList, table("NAME OWNER STATE CHECKS HEAD UPDATED TITLE", func(p api.Place) []string {
			return []string{p.Name, p.Owner, p.State, p.CheckState, short(p.Head), when(p.Updated), p.Title}
		})),
		Handle(api.PlaceShowOp, Call.placeShow, printPlace),
		Handle(api.PlaceDiffOp, Call.placeDiff, printPatch),
		Handle(api.PlacePromoteOp, Call.placePromote, func(w *command.Printer, p api.Place) {
			if p.Queued {
				w.Line("Queued %s. It lands once its checks pass.", p.Name)
			} else {
				w.Line("Promoted %s as %s.", p.Name, p.Commit)
			}
		}),
		Handle(api.PlaceDequeueOp, Call.placeDequeue, func(w *command.Printer, p api.Place) { w.Line("%s is out of the queue.", p.Name) }),
		Handle(api.PlaceDiscardOp, Call.placeDiscard, printState),
		Handle(api.PlaceRestoreOp, Call.placeRestore, printState),
	}
}

// changePlace does something to a Place as the caller.
func (c Call) changePlace(ctx context.Context, change func(identity.Principal) (places.Place, error)) (api.Place, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.Place{}, err
	}
	p, err := change(caller)
	return c.placeOf(c.Repo.Places.Policy(), p), err
}

func (c Call) placeCreate(ctx context.Context, in api.PlaceCreate) (api.Place, error) {
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		draft := places.CreateOptions{Name: in.Place, Title: in.Title, From: in.From, Task: in.Task}
		if in.Owner != "" {
			owner, err := c.Accounts.Actors.Actor(ctx, in.Owner)
			if err == nil && !caller.Maintainer {
				err = c.Authorize(ctx, core.Need{Permission: access.RunAs, Actor: in.Owner})
			}
			if err != nil {
				return places.Place{}, err
			}
			draft.Owner = owner.Name
		}
		return c.Repo.Places.Create(ctx, caller, draft)
	})
}

func (c Call) placePromote(ctx context.Context, in api.PlacePromote) (api.Place, error) {
	if in.NoEpisodes && len(in.Episodes) > 0 {
		return api.Place{}, fault.New(fault.Usage, "--episode trusts an episode, and --no-episodes trusts none").Hint("give only one of the two")
	}
	episodes, err := c.episodesOf(ctx, in.Place, in.Episodes)
	if err != nil {
		return api.Place{}, err
	}
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		how := places.Promotion{Squash: in.Strategy == "squash", Message: in.Message, Head: in.Head, Release: in.Release, Episodes: episodes, NoWait: in.NoWait}
		if in.NoEpisodes {
			how.Episodes = []string{}
		}
		return c.Repo.Queue.Promote(ctx, caller, in.Place, how)
	})
}

// episodesOf refuses an ID that is none of a Place's episodes. A mistyped one would leave the intended episode untrusted.
func (c Call) episodesOf(ctx context.Context, place string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return ids, nil
	}
	p, err := c.Repo.Places.Find(place)
	if err != nil {
		return nil, err
	}
	found := make([]string, len(ids))
	for i, id := range ids {
		episode, err := c.Repo.Memory.Show(ctx, id)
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

func (c Call) placeDequeue(ctx context.Context, in api.InPlace) (api.Place, error) {
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Queue.Remove(ctx, caller, in.Place)
	})
}

func (c Call) placeDiscard(ctx context.Context, in api.PlaceDiscard) (api.Place, error) {
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Discard(ctx, caller, in.Place, in.Reason, in.Head)
	})
}

func (c Call) placeRestore(ctx context.Context, in api.InPlace) (api.Place, error) {
	return c.changePlace(ctx, func(caller identity.Principal) (places.Place, error) {
		return c.Repo.Places.Restore(ctx, caller, in.Place)
	})
}

func (c Call) placeList(ctx context.Context, in api.PlaceList) (out []api.Place, err error) {
	defer warnOfDamage(ctx, c.Repo)
	book, needs := c.Repo.Places, c.Repo.Places.Policy()
	var list []places.Place
	switch {
	case in.Checks != "" && in.State != string(places.Open):
		err = fault.New(fault.Usage, "--checks selects among open Places only").Hint("leave --state out")
	case in.Checks != "":
		list, err = book.Select(reach(in.Page), func(p *places.Place) bool { return string(c.Repo.Checks.State(needs, p)) == in.Checks })
	case in.State == "all":
		list, err = book.List("", reach(in.Page))
	default:
		list, err = book.List(places.State(in.State), reach(in.Page))
	}
	if err != nil {
		return nil, err
	}
	out = []api.Place{}
	for _, p := range pageOf(list, in.Page) {
		listed := c.placeOf(needs, p)
		if in.Behind && p.State == places.Open {
			behind, err := c.commitsBehind(p.Head)
			if err != nil {
				return nil, err
			}
			listed.Behind = &behind
		}
		out = append(out, listed)
	}
	return out, nil
}

func (c Call) placeDiff(ctx context.Context, in api.PlaceDiff) (api.Patch, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return api.Patch{}, err
	}
	patch := patchBuffer{limit: maxPatchSize}
	return patch.whole(report.Diff(ctx, c.Repo.Places, &patch, p, in.Since))
}

func (c Call) placeOf(needs *places.Policy, p places.Place) api.Place {
	return api.Place{ID: p.ID, Name: p.Name, Title: p.Title, Owner: p.Owner, State: string(p.State), Head: hash(p.Head), Base: hash(p.Base),
		Revision: p.Revision, Created: p.Created, Updated: p.Updated, ClosedBy: p.ClosedBy, Reason: p.Reason, Commit: hash(p.Commit),
		Task: p.Task, Unattended: p.Unattended, Queued: p.Queued != nil, CheckState: string(c.Repo.Checks.State(needs, &p)), FailedChecks: checks.Failures(needs, &p)}
}
