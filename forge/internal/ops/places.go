package ops

import (
	"context"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/places"
)

func placeOps() []op {
	printState := func(w *command.Printer, p api.Place) {
		w.Line("The Place %s, owned by %s, is %s at %s.", p.Name, p.Owner, p.State, short(p.Head))
	}
	return []op{
		command.Define(spec[api.PlaceCreate, api.Place]{Name: "place create", Summary: "Open a Place without pushing",
			Needs: access.Write, Run: Call.placeCreate, Print: printState}),
		command.Define(spec[api.PlaceList, []api.Place]{Name: "place list", Summary: "List Places",
			Needs: access.Read, Run: Call.placeList,
			Print: table("NAME OWNER STATE HEAD UPDATED TITLE", func(p api.Place) []string {
				return []string{p.Name, p.Owner, p.State, short(p.Head), when(p.Updated), p.Title}
			})}),
		command.Define(spec[api.InPlace, api.PlaceDetail]{Name: "place show", Summary: "Show a Place, its revisions and what blocks it",
			Needs: access.Read, Run: Call.placeShow, Print: printPlace}),
		command.Define(spec[api.PlaceDiff, api.Patch]{Name: "place diff", Summary: "Print a Place's change as a patch",
			Needs: access.Read, Run: Call.placeDiff, Print: printPatch}),
		command.Define(spec[api.PlacePromote, api.Place]{Name: "place promote", Summary: "Land a Place on the trunk",
			Needs: access.Maintain, Run: Call.placePromote,
			Print: func(w *command.Printer, p api.Place) { w.Line("Promoted %s as %s.", p.Name, p.Commit) }}),
		command.Define(spec[api.PlaceDiscard, api.Place]{Name: "place discard", Summary: "Close a Place without landing it",
			Needs: access.Revise, Run: Call.placeDiscard, Print: printState}),
		command.Define(spec[api.InPlace, api.Place]{Name: "place restore", Summary: "Open a discarded Place again",
			Needs: access.Revise, Run: Call.placeRestore, Print: printState}),
	}
}

// changePlace does something to a Place as the caller.
func (c Call) changePlace(ctx context.Context, change func(places.Caller) (places.Place, error)) (api.Place, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.Place{}, err
	}
	p, err := change(caller)
	return placeOf(p), err
}

func (c Call) placeCreate(ctx context.Context, in api.PlaceCreate) (api.Place, error) {
	return c.changePlace(ctx, func(caller places.Caller) (places.Place, error) {
		draft := places.Draft{Name: in.Place, Title: in.Title, From: in.From}
		if in.Owner != "" {
			owner, err := c.Accounts.Actor(ctx, in.Owner)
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
	return c.changePlace(ctx, func(caller places.Caller) (places.Place, error) {
		return c.Repo.Places.Promote(ctx, caller, in.Place, places.Promotion{Squash: in.Strategy == "squash", Head: in.Head, Release: in.Release})
	})
}

func (c Call) placeDiscard(ctx context.Context, in api.PlaceDiscard) (api.Place, error) {
	return c.changePlace(ctx, func(caller places.Caller) (places.Place, error) {
		return c.Repo.Places.Discard(ctx, caller, in.Place, in.Reason)
	})
}

func (c Call) placeRestore(ctx context.Context, in api.InPlace) (api.Place, error) {
	return c.changePlace(ctx, func(caller places.Caller) (places.Place, error) { return c.Repo.Places.Restore(ctx, caller, in.Place) })
}

func (c Call) placeList(_ context.Context, in api.PlaceList) ([]api.Place, error) {
	if in.State == "all" {
		in.State = ""
	}
	list, err := c.Repo.Places.List(places.State(in.State), reach(in.Page))
	return each(pageOf(list, in.Page), placeOf), err
}

func (c Call) placeShow(ctx context.Context, in api.InPlace) (out api.PlaceDetail, err error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return out, err
	}
	revisions, err := c.Repo.Places.Revisions(p)
	if err != nil {
		return out, err
	}
	out.Place, out.Revisions = placeOf(p), each(revisions, func(r places.Revision) api.Revision {
		return api.Revision{Number: r.Number, Head: hash(r.Head), Base: hash(r.Base), Actor: r.Actor.Name, Run: r.Actor.Run, Push: r.Push, Time: r.Time}
	})
	if p.State == places.Open {
		out.Blockers, err = c.Repo.Places.Blockers(ctx, p)
	}
	return out, err
}

func (c Call) placeDiff(ctx context.Context, in api.PlaceDiff) (api.Patch, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return api.Patch{}, err
	}
	patch := patchBuffer{limit: maxPatchSize}
	return patch.whole(c.Repo.Places.Diff(ctx, &patch, p, in.Since))
}

func placeOf(p places.Place) api.Place {
	return api.Place{ID: p.ID, Name: p.Name, Title: p.Title, Owner: p.Owner, State: string(p.State), Head: hash(p.Head), Base: hash(p.Base),
		Revision: p.Revision, Created: p.Created, Updated: p.Updated, ClosedBy: p.ClosedBy, Reason: p.Reason, Commit: hash(p.Commit)}
}

func printPlace(w *command.Printer, p api.PlaceDetail) {
	w.Fields("name", p.Name, "id", p.ID, "title", p.Title, "owner", p.Owner, "state", p.State, "head", p.Head, "base", p.Base,
		"closed by", p.ClosedBy, "reason", p.Reason, "commit", p.Commit)
	w.Line("")
	table("REVISION HEAD ACTOR TIME", func(r api.Revision) []string {
		return []string{strconv.Itoa(r.Number), short(r.Head), r.Actor, when(r.Time)}
	})(w, p.Revisions)
	if len(p.Blockers) > 0 {
		w.Block("\nBlockers:\n" + strings.Join(p.Blockers, "\n"))
	}
}
